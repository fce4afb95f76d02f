package hardware

import (
	"fmt"
	"slices"
)

// VendorWords lists the words that the profile key "vendor" takes, each once, in the order of the table.
func VendorWords() []string {
	var words []string
	for _, family := range families {
		if family.Word != "" && !slices.Contains(words, family.Word) {
			words = append(words, family.Word)
		}
	}
	return words
}

// VendorWord is how a profile spells the vendor that has this id, as its main id or as another.
// An unknown vendor is spelt as its id, such as "0x1234".
func VendorWord(id uint32) string {
	for _, family := range families {
		hasID := family.VendorID == id || slices.Contains(family.OtherVendorIDs, id)
		if hasID && family.Word != "" {
			return family.Word
		}
	}
	return fmt.Sprintf("0x%04x", id)
}
