package doctor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/quote"
	"github.com/accel/accel/internal/variables"
)

func syclBackends() []string {
	return []string{"level_zero", "opencl", "cuda", "hip", "native_cpu", "*"}
}

func bothSYCLVariables(f Facts) []Finding {
	if !f.Env.Has(variables.SYCLSelector) || !f.Env.Has(variables.SYCLFilter) {
		return nil
	}
	return []Finding{{
		Rule: "both-sycl-variables", Severity: Error, Message: variables.SYCLSelector + " and " + variables.SYCLFilter + " are both set",
		Evidence: "DPC++ 2023 and 2024 throw when they are, even if the two agree", Fix: "unset " + variables.SYCLFilter,
	}}
}

func badSelector(f Facts) []Finding {
	value, set := f.Env.Lookup(variables.SYCLSelector)
	if !set {
		return nil
	}
	finding := Finding{Severity: Error, Fix: "unset " + variables.SYCLSelector}
	terms, mended := parseSelector(value)
	switch {
	case strings.Trim(value, " ,;") == "":
		finding.Rule, finding.Message = "selector-empty", variables.SYCLSelector+" is set and empty"
		finding.Evidence = "DPC++ 2024 and 2025 throw on that, and 2023 lists no device"
	case !strings.EqualFold(mended, strings.TrimRight(value, ",;")): // DPC++ passes over a separator at the end
		finding.Rule, finding.Message = "selector-malformed", f.setting(variables.SYCLSelector)+" is malformed"
		finding.Evidence = "each term is BACKEND:DEVICES, with either a type or an index after the colon, and DPC++ 2025 throws on anything else"
		finding.propose(variables.SYCLSelector, mended)
	case f.selectsAbsent(terms):
		finding.Rule, finding.Message, finding.Evidence = "selector-absent", f.setting(variables.SYCLSelector)+" selects a device that is not there", f.syclCensus()
	default:
		return nil
	}
	return []Finding{finding}
}

func badFilter(f Facts) []Finding {
	value, set := f.Env.Lookup(variables.SYCLFilter)
	if !set {
		return nil
	}
	finding := Finding{Severity: Error, Fix: "unset " + variables.SYCLFilter}
	terms, mended := parseFilter(value)
	switch {
	case strings.TrimSpace(value) == "":
		finding.Rule, finding.Message, finding.Evidence = "filter-empty", variables.SYCLFilter+" is set and empty", "DPC++ 2022 to 2024 then list no device"
	case mended != value:
		finding.Rule, finding.Message = "filter-malformed", f.setting(variables.SYCLFilter)+" is malformed"
		finding.Evidence = "each term is BACKEND:TYPE:INDEX, any part of which may be left out, and commas join the terms"
		finding.propose(variables.SYCLFilter, mended)
	case f.selectsAbsent(terms):
		finding.Rule, finding.Message, finding.Evidence = "filter-absent", f.setting(variables.SYCLFilter)+" selects a device that is not there", f.syclCensus()
	case f.Env.Has(variables.SYCLSelector):
		return nil
	default:
		finding.Rule, finding.Severity, finding.Message = "filter-deprecated", Warning, variables.SYCLFilter+" is deprecated"
		finding.Evidence, finding.Fix = "DPC++ 2023 and 2024 warn of it, and 2025 ignores it in silence", finding.Fix+"  # and use "+variables.SYCLSelector
	}
	return []Finding{finding}
}

// propose offers the mended value of a variable, where there is one.
func (f *Finding) propose(variable, mended string) {
	if mended != "" {
		f.Message += "; it should be " + mended
		f.Fix = "export " + variable + "=" + quote.Word(mended)
	}
}

// selectsAbsent is true where an index is past the end, or where nothing at all is selected.
func (f Facts) selectsAbsent(terms []term) bool {
	selectsAny := len(terms) == 0
	for _, t := range terms {
		found := t.backend == "host" || t.deviceType == "host" || t.backend == "native_cpu"
		for _, backend := range syclBackends() {
			if types := f.syclTypes(backend); t.backend == "*" || t.backend == backend {
				found = found || t.index < len(types) && slices.ContainsFunc(types, func(listed hardware.Type) bool {
					return t.deviceType == "*" || t.deviceType == string(listed) || listed == hardware.Accelerator && (t.deviceType == "acc" || t.deviceType == "fpga")
				})
			}
		}
		if !found && t.index >= 0 {
			return true
		}
		selectsAny = selectsAny || found
	}
	return !selectsAny
}

// syclTypes lists the type of each device that DPC++ could list for a backend.
func (f Facts) syclTypes(backend string) []hardware.Type {
	var types []hardware.Type
	for _, device := range f.Inventory.Devices {
		for _, route := range device.Routes {
			if string(route.API) == backend && !route.BannedByDPCPP() {
				types = append(types, device.Type)
			}
		}
	}
	return types
}

func (f Facts) syclCensus() string {
	var counts []string
	for _, backend := range syclBackends() {
		if types := f.syclTypes(backend); len(types) > 0 {
			words := make([]string, len(types))
			for i, listed := range types {
				words[i] = string(listed)
			}
			counts = append(counts, backend+" has "+strconv.Itoa(len(types))+" ("+strings.Join(slices.Compact(words), ", ")+")")
		}
	}
	if len(counts) == 0 {
		return "no SYCL backend has any device"
	}
	return strings.Join(counts, ", ") + "; indices count from 0 in each backend, after any mask"
}
