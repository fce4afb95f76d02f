package profiles

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/internal/hardware"
	"github.com/accel/accel/internal/tomlfile"
)

const sharingProfiles = `
[profiles.pair]
extends = "nvidia:0,1"
claim = true
[profiles.mine]
extends = "gpu"
claim = true
[profiles.quarter]
extends = "gpu"
slots = 4
[profiles.booked]
extends = "gpu"
gpu_memory = "1GiB"
`

func sharingSet(t *testing.T, more string) *Set {
	t.Helper()
	set, err := newSet(nil, []*tomlfile.File{{Path: "p.toml", Text: sharingProfiles + more}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// taken is how many devices a launch would take for each profile of a chain.
func taken(t *testing.T, set *Set, expression string, flags Flags) (counts []int) {
	t.Helper()
	chain, err := set.Chain(expression, flags)
	if err != nil {
		t.Fatal(err)
	}
	for _, profile := range chain {
		selection := Match(profile, workstation())
		if profile.Claims() {
			selection.Count = max(1, selection.Count)
		}
		counts = append(counts, len(selection.Best().Kept))
	}
	return counts
}

func TestAClaimTakesTheCardsThatAreNamedAndSaveStoresThat(t *testing.T) {
	claim, booking := Options{Claim: new(true)}, Options{GPUMemory: Size{1 << 30, "1GiB"}}
	for _, c := range []struct {
		expression string
		options    Options
		want       []int
	}{
		{"nvidia:0,1", Options{}, []int{2}},
		{"nvidia:0,1", claim, []int{2}},
		{"gpu:0-2", claim, []int{3}},
		{"nvidia:0,1+arc-only:0", claim, []int{3}},
		{"nvidia:0,1+cpu", claim, []int{3}},
		{"nvidia:0,1", Options{Claim: new(true), Count: 1}, []int{1}},
		{"nvidia:0+arc-only:0", Options{Claim: new(true), Count: 1}, []int{1}},
		{"nvidia:0,1", Options{Slots: 2}, []int{1}},
		{"nvidia:0,1", Options{Slots: 2, Count: 2}, []int{2}},
		{"nvidia:0,1", booking, []int{1}},
		{"nvidia:0,1+arc-only:0", booking, []int{1}},
		{"nvidia", claim, []int{1}},
		{"nvidia+arc-only", claim, []int{1}},
		{"pair", Options{}, []int{1}},
		{"mine:1,2", Options{}, []int{2}},
		{"quarter:1,2", Options{}, []int{1}},
		{"cpu,quarter:1,2,mine:0+mine:1", Options{}, []int{1, 1, 2}},
	} {
		set, flags := sharingSet(t, ""), Flags{Options: c.options}
		if got := taken(t, set, c.expression, flags); !slices.Equal(got, c.want) {
			t.Errorf("%s with %+v takes %v, not %v", c.expression, c.options, got, c.want)
		}
		probe := func(Profile, bool) *hardware.Inventory { return workstation() }
		text, err := (&draft{set: set, name: "saved", probe: probe}).write(c.expression, flags)
		if err != nil {
			t.Fatalf("%s: %v", c.expression, err)
		}
		if got := taken(t, sharingSet(t, text), "saved", Flags{}); !slices.Equal(got, c.want) {
			t.Errorf("%s was saved to take %v, not %v:\n%s", c.expression, got, c.want, text)
		}
	}
	if got := taken(t, sharingSet(t, ""), "nvidia:0,1", Flags{Options: claim, CountsPerRank: true}); got[0] != 1 {
		t.Errorf("a rank takes %v", got)
	}
}

func TestNamesNumbers(t *testing.T) {
	for expression, want := range map[string]bool{
		"gpu": false, "nvidia+amd": false, "gpu:1": true, "gpu:0-1+cpu": true, "pair": true, "slot": true,
	} {
		chain, _ := sharingSet(t, "[profiles.slot]\npci = '17:00.0'").Chain(expression, Flags{})
		if got := chain[0].NamesNumbers(); got != want {
			t.Errorf("%s: got %v", expression, got)
		}
	}
}

func TestOneWayToShareReplacesAnother(t *testing.T) {
	for _, c := range []struct {
		profile string
		options Options
		want    string
	}{
		{"quarter", Options{GPUMemory: Size{1 << 30, "1GiB"}}, "type=gpu gpu_memory=1GiB"},
		{"booked", Options{Slots: 2}, "type=gpu slots=2"},
		{"booked", Options{Claim: new(false)}, "type=gpu claim=false"},
	} {
		chain, _ := sharingSet(t, "").Chain(c.profile, Flags{Options: c.options})
		if got := strings.Join(chain[0].Terms(), " "); got != c.want {
			t.Errorf("%s: got %q, not %q", c.profile, got, c.want)
		}
	}
}

func TestFaultyShares(t *testing.T) {
	for keys, want := range map[string]string{
		"gpu_memory = '0GiB'":          "gpu_memory must be more than zero",
		"gpu_memory = 20":              "has no unit",
		"gpu_memory = '1G'\nslots = 2": "cannot go together",
		"extends = 'quarter+booked'":   "disagree on slots and gpu_memory",
	} {
		_, err := newSet(nil, []*tomlfile.File{{Path: "p.toml", Text: sharingProfiles + "[profiles.a]\n" + keys}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", keys, err)
		}
	}
	both := Flags{Options: Options{Slots: 2, GPUMemory: Size{1, "1K"}}}
	if _, err := sharingSet(t, "").Chain("gpu", both); err == nil || !strings.Contains(err.Error(), "go together") {
		t.Errorf("both flags: got %v", err)
	}
}

func TestOptionFlags(t *testing.T) {
	for _, c := range []struct{ flag, text, want string }{
		{"count", " 2 ", "2"},
		{"count", "0", "count must be a whole number from 1 to"},
		{"slots", "256", "slots must be a whole number from 1 to 255"},
		{"backend", "Level-Zero,opencl", "[level_zero opencl]"},
		{"backend", "all,cuda", `backend "all" cannot stand in a list`},
		{"graphics", "STRICT", "strict"},
		{"graphics", "on", `unknown graphics "on"`},
		{"min-free", "0G", "{0 0G}"},
		{"gpu-memory", "2 gb", "{2000000000 2GB}"},
		{"gpu-memory", "0G", "gpu_memory must be more than zero"},
		{"gpu-memory", "half", `gpu_memory "half" is not a size`},
	} {
		value, err := ParseOption(c.flag, c.text)
		if err != nil {
			value = err
		}
		if got := fmt.Sprint(value); !strings.HasPrefix(got, c.want) {
			t.Errorf("--%s %s gave %q, not %q", c.flag, c.text, got, c.want)
		}
	}
}
