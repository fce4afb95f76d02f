package profiles

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/hint"
	"github.com/accel/accel/internal/pciid"
)

// condition is one match key with its values.
type condition struct {
	key *matchKey
	// order is the key's index in the table, by which conditions are tested.
	order  int
	values []value
}

type value struct {
	// text is the value in lower case and in one spelling.
	text string
	// number is an id or a size.
	number uint64
	// vendor is set for a device id that came with its vendor's.
	vendor uint64
}

func (c condition) texts() []string {
	texts := make([]string, len(c.values))
	for i, v := range c.values {
		texts[i] = v.text
	}
	return texts
}

func (k *matchKey) parseValues(raw any) ([]value, *hint.Error) {
	var values []value
	for _, item := range items(raw) {
		text, isText := item.(string)
		if number, isNumber := item.(int64); isNumber {
			text, isText = k.integerText(number), true
		}
		if !isText {
			return nil, hint.Errorf("%s must be a string or a list of strings, not %v", k.name, item)
		}
		text = strings.ToLower(strings.TrimSpace(text))
		if text == "" {
			return nil, hint.Errorf("%s is empty", k.name).Hintf("leave the key out to allow anything")
		}
		v, fault := k.parseValue(text)
		if fault != nil {
			return nil, fault
		}
		values = append(values, v)
	}
	if len(values) == 0 && !k.every {
		return nil, emptyList(k.name)
	}
	return values, nil
}

// isLikelyValue reports whether raw parses, and is not so short that it may be the start of a UUID by chance.
func (k *matchKey) isLikelyValue(raw any) bool {
	const shortestLikelyUUID = 8
	values, fault := k.parseValues(raw)
	return fault == nil && (k.name != "uuid" || len(uuidDigits(values[0].text)) >= shortestLikelyUUID)
}

// integerText keeps a TOML integer's value, where digits in a string would be read as lspci's hex.
func (k *matchKey) integerText(number int64) string {
	if k.hex {
		return fmt.Sprintf("%#x", number)
	}
	return strconv.FormatInt(number, 10)
}

func (k *matchKey) parseValue(text string) (value, *hint.Error) {
	switch {
	case slices.Contains(k.words, text):
		return value{text: text}, nil
	case k.parse == nil:
		return value{}, unknown(k.name, text, k.words)
	}
	return k.parse(text)
}

func parseICDName(text string) (value, *hint.Error) {
	if !strings.HasSuffix(text, ".icd") || strings.Contains(text, "/") {
		return value{}, unknown("driver", text, Words("driver")).
			Hintf("a driver can also be named by its file, as NAME.icd")
	}
	return value{text: text}, nil
}

func parseExtension(text string) (value, *hint.Error) {
	if !strings.HasPrefix(text, "cl_") || strings.ContainsAny(text, " \t") {
		return value{}, unknown("require", text, Words("require")).
			Hintf("an OpenCL extension, such as cl_khr_subgroups, can be required too")
	}
	return value{text: text}, nil
}

func parseVendorID(text string) (value, *hint.Error) {
	id, isID := parseID(text)
	if !isID {
		return value{}, unknown("vendor", text, Words("vendor")).Hintf("a PCI vendor id, such as 0x8086, will do too")
	}
	return value{text: hardware.VendorWord(uint32(id))}, nil
}

// parseID reads up to four digits as hex, as lspci prints them. Five cannot be a hex id, and are
// the decimal that sycl-ls and rocminfo print.
func parseID(text string) (uint64, bool) {
	digits, marked := strings.CutPrefix(strings.Trim(text, "[]"), "0x")
	base := 16
	if !marked && len(digits) > 4 {
		base = 10
	}
	id, err := strconv.ParseUint(digits, base, 32)
	return id, err == nil
}

func parseDeviceID(text string) (value, *hint.Error) {
	var v value
	var valid bool
	if vendor, device, paired := strings.Cut(text, ":"); paired { // lspci -nn
		var validVendor bool
		v.vendor, validVendor = parseID(vendor)
		v.number, valid = parseID(device)
		valid = valid && validVendor && v.vendor <= 0xffff
	} else {
		if _, hex, inRocminfoForm := strings.Cut(strings.TrimSuffix(text, ")"), "("); inRocminfoForm { // 29711(0x740f)
			text = hex
		}
		v.number, valid = parseID(text)
		v.number, v.vendor = splitNVIDIASMIID(v.number)
	}
	if !valid || v.number == 0 || v.number > 0xffff {
		return v, hint.Errorf("device_id %q is no PCI device id", text).Hintf(`write it as 0x5693 or "8086:5693"`)
	}
	if v.text = fmt.Sprintf("0x%04x", v.number); v.vendor != 0 {
		v.text = fmt.Sprintf("%04x:%04x", v.vendor, v.number)
	}
	return v, nil
}

// parseAddress leaves out the domain where the user did, so that the address matches in any.
func parseAddress(text string) (value, *hint.Error) {
	const domainWidth = len("0000:")
	if location, err := strconv.ParseUint(text, 10, 16); err == nil && location > 0xff { // rocminfo's BDFID
		address := pciid.Address(0, uint32(location>>8), uint32(location>>3&0x1f), uint32(location&7))
		return value{text: address[domainWidth:]}, nil
	}
	slot, function, hasFunction := strings.Cut(text, ".")
	fields := append(strings.Split(slot, ":"), function)
	hasDomain := len(fields) == 4
	if !hasDomain {
		fields = slices.Insert(fields, 0, "0")
	}
	var numbers []uint32
	for i, bits := range []int{32, 8, 5, 3} {
		if hasFunction && len(fields) == 4 {
			if number, err := strconv.ParseUint(fields[i], 16, bits); err == nil {
				numbers = append(numbers, uint32(number))
			}
		}
	}
	if len(numbers) != 4 {
		return value{}, hint.Errorf("pci %q is no PCI address", text).Hintf(`write it as "0000:03:00.0" or "03:00.0"`)
	}
	address := pciid.Address(numbers[0], numbers[1], numbers[2], numbers[3])
	if !hasDomain {
		address = address[domainWidth:]
	}
	return value{text: address}, nil
}
