package cache

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestDecodeKeepsBytesAndRejectsDamage(t *testing.T) {
	const notUTF8 = "/opt/caf\xe9/libpocl.so"
	entry := Entry{Key: "one"}
	contents, err := entry.encode(notUTF8)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	if _, ok := entry.Decode(contents, &got); !ok || got != notUTF8 {
		t.Errorf("got %q", got)
	}
	if _, ok := (Entry{Key: "another"}).Decode(contents, &got); ok {
		t.Error("another entry's contents were accepted")
	}
	const timeSize = 8 // the checksum leaves out the time of writing
	for i := timeSize; i < len(contents); i++ {
		flipped := slices.Clone(contents)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, contents[:i]} {
			if _, ok := entry.Decode(damaged, &got); ok {
				t.Errorf("%q was accepted", damaged)
			}
		}
	}
}

func TestListingNoticesANewInode(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	keyAfterReplacing := func() string {
		file := filepath.Join(elsewhere, "device")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(file, filepath.Join(dir, "device")); err != nil {
			t.Fatal(err)
		}
		key := NewKey()
		key.Listing(dir)
		return key.String()
	}
	if first, second := keyAfterReplacing(), keyAfterReplacing(); first == second {
		t.Error("the key did not change")
	}
}
