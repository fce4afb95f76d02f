package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel/internal/hardware"
)

// familyFiles matches the files that may know a vendor id or a device's path: those named for a vendor, its API or its
// kernel interface, and the tables.
var familyFiles = regexp.MustCompile(`(nvidia|amd|intel|wsl)[a-z]*\.go$|/(cuda|hip|kfd|vfio)\.go$|` +
	`internal/(hardware/(family|drivers)|pciid/pciid|machine/cpu)\.go$`)

// A new kind of hardware is one row of a table only while all other code asks the device or its family.
func TestOnlyAFamilysFilesKnowItsVendorAndNodes(t *testing.T) {
	t.Parallel()
	checked := 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		isSource := strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go")
		if isSource && !familyFiles.MatchString(path) {
			checked++
			for _, found := range familyKnowledge(t, path, nil) {
				t.Errorf("%s: ask the device or its family, or move this to the family's own file", found)
			}
		}
		return err
	})
	if err != nil || checked < 100 {
		t.Errorf("checked %d files: %v", checked, err)
	}
}

func TestFamilyKnowledgeIsRecognised(t *testing.T) {
	t.Parallel()
	const source = `package p
var a = d.VendorID == pciid.AMD
var b = slices.Contains(vendors, 0x1da3)
var c = strings.HasPrefix(node, "/dev/dri/")
var d = root.Exists("/dev/neuron0")
var e = family.Word != "nvidia"
const notAVendor, notADevice = 0x1002, "/dev/zero"
var message = "there is no /dev/kfd"`
	want := []string{
		"p.go:2:23: pciid.AMD", "p.go:3:34: 0x1da3", `p.go:4:33: "/dev/dri/"`, `p.go:5:21: "/dev/neuron0"`,
		`p.go:6:24: "nvidia"`,
	}
	if diff := cmp.Diff(want, familyKnowledge(t, "p.go", source)); diff != "" {
		t.Error(diff)
	}
}

// familyKnowledge lists where a file names a vendor id or a device's path, or compares with a vendor's word.
func familyKnowledge(t *testing.T, path string, source any) (found []string) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	report := func(node ast.Node, text string) { found = append(found, files.Position(node.Pos()).String()+": "+text) }
	ast.PreorderStack(file, nil, func(node ast.Node, parents []ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			from, _ := node.X.(*ast.Ident)
			isVendor := slices.Contains(hardware.VendorWords(), strings.ToLower(node.Sel.Name))
			if from != nil && from.Name == "pciid" && isVendor {
				report(node, "pciid."+node.Sel.Name)
			}
		case *ast.BasicLit:
			if literalNamesAFamily(node, parents[len(parents)-1]) {
				report(node, node.Value)
			}
		}
		return true
	})
	return found
}

func literalNamesAFamily(literal *ast.BasicLit, parent ast.Node) bool {
	if number, err := strconv.ParseUint(literal.Value, 0, 32); err == nil {
		_, isNamedConstant := parent.(*ast.ValueSpec) // OpenCL has one that equals AMD's id
		hasID := func(family hardware.Family) bool { return uint64(family.VendorID) == number }
		return !isNamedConstant && number != 0 && slices.ContainsFunc(hardware.Families(), hasID)
	}
	text, _ := strconv.Unquote(literal.Value)
	switch parent.(type) {
	case *ast.BinaryExpr, *ast.CaseClause:
		if slices.Contains(hardware.VendorWords(), text) {
			return true
		}
	}
	return slices.ContainsFunc(nodePrefixes(), func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// nodePrefixes lists how the paths of the families' nodes start, as in /dev/dri and /dev/nvidia.
func nodePrefixes() []string {
	prefixes := hardware.ControlNodes()
	for _, pattern := range hardware.OwnNodePatterns() {
		prefixes = append(prefixes, regexp.MustCompile(`^/dev/[a-z]+`).FindString(pattern.Glob))
	}
	return prefixes
}
