package hardware

import (
	"path"
	"slices"
)

// NodePattern describes device nodes of one kind.
type NodePattern struct {
	// Glob matches their paths, as in path.Match. Only its last element may hold wildcards.
	Glob string
	// Class is the directory under /sys/class that says which card each node belongs to, or "" if there is none.
	Class string
	// API is set where only the devices that this API reaches use such a node.
	API API
	// Display marks nodes that drive screens. Compute drivers do not open them.
	Display bool
	// ReadOnly marks WatchedNodes that the driver needs no permission to write.
	ReadOnly bool
	// Essential marks WatchedNodes without which the driver lists no device.
	Essential bool
}

// Matches reports whether the node at a path is of this kind.
func (p NodePattern) Matches(node string) bool {
	matches, _ := path.Match(p.Glob, node)
	return matches
}

// Dir is the directory that holds the nodes.
func (p NodePattern) Dir() string { return path.Dir(p.Glob) }

// AnyMatches reports whether the node at a path is of one of these kinds.
func AnyMatches(patterns []NodePattern, node string) bool {
	return slices.ContainsFunc(patterns, func(pattern NodePattern) bool { return pattern.Matches(node) })
}

// OwnNodePatterns lists the OwnNodes of every family, each once.
func OwnNodePatterns() []NodePattern {
	var patterns []NodePattern
	for _, family := range families {
		for _, pattern := range family.OwnNodes {
			if !slices.Contains(patterns, pattern) {
				patterns = append(patterns, pattern)
			}
		}
	}
	return patterns
}

// WatchedNodePatterns lists the WatchedNodes of every family.
func WatchedNodePatterns() []NodePattern {
	var patterns []NodePattern
	for _, family := range families {
		patterns = append(patterns, family.WatchedNodes...)
	}
	return patterns
}

// NodeClasses lists the sysfs classes of the devices' own nodes, each once.
func NodeClasses() []string {
	var classes []string
	for _, pattern := range OwnNodePatterns() {
		if pattern.Class != "" && !slices.Contains(classes, pattern.Class) {
			classes = append(classes, pattern.Class)
		}
	}
	return classes
}

// ControlNodes lists the nodes that each serve many devices: WSL2's, and the ControlNode of each family.
func ControlNodes() []string {
	nodes := []string{WSLNode}
	for _, family := range families {
		if family.ControlNode != "" && !slices.Contains(nodes, family.ControlNode) {
			nodes = append(nodes, family.ControlNode)
		}
	}
	return nodes
}

// IsSealable reports whether a seal may deny the node at a path.
func IsSealable(node string) bool {
	return node == WSLNode || slices.ContainsFunc(families, func(family Family) bool {
		if node == family.ControlNode {
			return !family.SealSparesControlNode
		}
		return AnyMatches(family.OwnNodes, node)
	})
}

// UsesNode reports whether the node at a path is of a kind that the family's row names.
func (f Family) UsesNode(node string) bool {
	return node == f.ControlNode || AnyMatches(f.OwnNodes, node) || AnyMatches(f.WatchedNodes, node)
}

// FamilyOfNode returns the family that a node's path alone gives away. It finds none for a kind of node that several
// families have, such as a render node.
func FamilyOfNode(node string) (family Family, found bool) {
	users := slices.DeleteFunc(Families(), func(family Family) bool { return !family.UsesNode(node) })
	if len(users) != 1 {
		return Family{}, false
	}
	return users[0], true
}

// ComputeNode returns the kind of node through which programs compute on the device. The CPU has none.
func (d Device) ComputeNode() (pattern NodePattern, found bool) {
	for _, pattern := range d.Family().OwnNodes {
		if !pattern.Display && d.hasRouteIfNamed(pattern.API) {
			return pattern, true
		}
	}
	return NodePattern{}, false
}

// NeedsControlNode reports whether programs reach the device through its family's ControlNode.
// One that only another vendor's driver lists, such as Mesa's, does without.
func (d Device) NeedsControlNode() bool {
	family := d.Family()
	return family.ControlNode != "" && d.hasRouteIfNamed(family.API)
}

// hasRouteIfNamed reports whether an API reaches the device. It is true for "", which stands for any API.
func (d Device) hasRouteIfNamed(api API) bool {
	_, found := d.Route(api)
	return found || api == ""
}

// EssentialNode describes a node that exists wherever the family's driver works: its ControlNode, if it has one.
func (f Family) EssentialNode() NodePattern {
	if f.ControlNode != "" {
		return NodePattern{Glob: f.ControlNode}
	}
	return f.OwnNodes[0]
}

// DriverNeeds reports whether the family's own driver loses a device if it cannot open the node at a path.
func (f Family) DriverNeeds(node string) bool {
	isEssential := func(pattern NodePattern) bool { return pattern.Essential && pattern.Matches(node) }
	return node == f.ControlNode || f.OwnNodes[0].Matches(node) || slices.ContainsFunc(f.WatchedNodes, isEssential)
}

// ComputeNodes lists the device's own nodes, less those that only drive screens.
func (d Device) ComputeNodes() []string {
	return slices.DeleteFunc(slices.Clone(d.Nodes), displayNodes.Matches)
}

// IsSafeToOpen reports whether a node may be opened without harm. Where several families have nodes of its kind,
// only kernelDriver, the one that its device is bound to, can say.
func IsSafeToOpen(node, kernelDriver string) bool {
	_, hasOneOwner := FamilyOfNode(node)
	return node == WSLNode || slices.ContainsFunc(families, func(family Family) bool {
		isOwner := hasOneOwner || slices.Contains(family.KernelDrivers, kernelDriver)
		return family.UsesNode(node) && (family.Type == GPU || family.SafeToOpen && isOwner)
	})
}
