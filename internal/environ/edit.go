package environ

import "slices"

// Edit sets or removes one variable.
type Edit struct {
	Name  string
	Value string
	Unset bool
	// Reason is what `accel explain` says of it.
	Reason string
}

// Apply returns the list with the edits made, in order.
func (l List) Apply(edits ...Edit) List {
	for _, edit := range edits {
		if edit.Unset {
			l = l.Without(edit.Name)
		} else {
			l = l.With(edit.Name, edit.Value)
		}
	}
	return l
}

// Touches reports whether one of the edits sets or removes a variable.
func Touches(edits []Edit, name string) bool {
	return slices.ContainsFunc(edits, func(edit Edit) bool { return edit.Name == name })
}
