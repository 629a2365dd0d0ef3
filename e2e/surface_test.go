package e2e

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// publicPackages returns the types of the packages that another module can import.
func publicPackages(t *testing.T) (packages []*types.Package) {
	exports, paths := map[string]string{}, []string{}
	for line := range strings.Lines(goCommand(t, "..", "list", "-export", "-deps", "-f", "{{if .GoFiles}}{{.ImportPath}} {{.Export}}{{end}}", "./...")) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if exports[path] = file; strings.HasPrefix(path, "latflow/") && !isInternal(path) {
			paths = append(paths, path)
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		p, err := compiled.Import(path)
		succeed(t, err)
		packages = append(packages, p)
	}
	return packages
}

// exportedNames returns what the packages declare and export.
func exportedNames(packages []*types.Package) (objects []types.Object) {
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				objects = append(objects, p.Scope().Lookup(name))
			}
		}
	}
	return objects
}

// A surface follows exported names to every type that a user of them meets.
type surface struct {
	aliased map[*types.TypeName]bool // the types that have a public alias
	seen    map[*types.TypeName]bool
	faults  []string
}

// hiddenTypes lists the uses of internal types without a public alias, in the exported names of packages.
func hiddenTypes(packages []*types.Package) []string {
	s := surface{aliased: map[*types.TypeName]bool{}, seen: map[*types.TypeName]bool{}}
	objects := exportedNames(packages)
	for _, object := range objects {
		name, isType := object.(*types.TypeName)
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isType && name.IsAlias() {
			s.aliased[named.Obj()] = true
		}
	}
	for _, object := range objects {
		s.visit(object.Pkg().Name()+"."+object.Name(), object.Type())
	}
	slices.Sort(s.faults)
	return slices.Compact(s.faults)
}

// visit checks a type that the exported name user needs.
func (s *surface) visit(user string, t types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		s.visitNamed(user, t)
	case *types.Map:
		s.visit(user, t.Key())
		s.visit(user, t.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		s.visit(user, t.Elem())
	case *types.Signature:
		for parameter := range t.TypeParams().TypeParams() {
			s.visit(user, parameter.Constraint())
		}
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			s.visit(user, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() {
				s.visit(user+"."+field.Name(), field.Type())
			} else if field.Embedded() {
				s.visitMembers(user, field.Type())
			}
		}
	case *types.Interface:
		for method := range t.Methods() {
			if method.Exported() {
				s.visit(user+"."+method.Name(), method.Type())
			}
		}
	}
}

func (s *surface) visitNamed(user string, t *types.Named) {
	for argument := range t.TypeArgs().Types() {
		s.visit(user, argument)
	}
	name := t.Obj()
	switch {
	case name.Pkg() == nil || !strings.HasPrefix(name.Pkg().Path(), "latflow/"):
	case isInternal(name.Pkg().Path()) && !s.aliased[name]:
		s.faults = append(s.faults, user+" needs "+name.Pkg().Path()+"."+name.Name())
	case !s.seen[name]:
		s.seen[name] = true
		s.visitMembers(name.Pkg().Name()+"."+name.Name(), t)
	}
}

// visitMembers checks the exported fields and methods of a type, but not its own name.
func (s *surface) visitMembers(user string, t types.Type) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s.visit(user, t.Underlying())
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			s.visit(user+"."+method.Obj().Name(), method.Type())
		}
	}
}

func TestNoExportedNameNeedsAnInternalType(t *testing.T) {
	t.Parallel()
	packages := publicPackages(t)
	if len(packages) < 20 {
		t.Fatalf("only %d packages were found", len(packages))
	}
	for _, fault := range hiddenTypes(packages) {
		t.Errorf("%s, which has no public alias", fault)
	}
}
