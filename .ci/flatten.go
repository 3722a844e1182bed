// Flatten prints the exported API of the module in the current folder as the source of one package, for apidiff.
//
// apidiff compares a type from another package by its name alone. Much of Siding's API is aliases of
// internal types, so it would miss a field that one of them lost, and would object when one merely moved.
// Here every type that a program can reach is declared in the same package, where apidiff compares its parts.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// flattener writes declarations. Each name has its package's path in front, as in Qmgr_amqp_Load.
type flattener struct {
	module   string
	packages map[string]*types.Package // those met so far, by prefix
	imports  map[string]string         // the paths of other modules' packages, by prefix
	declared map[types.Object]bool
	pending  []types.Object
	source   strings.Builder
}

func main() {
	f := &flattener{module: goList("-m")[0], packages: map[string]*types.Package{}, imports: map[string]string{}, declared: map[types.Object]bool{}}
	compiled := map[string]string{}
	for _, line := range goList("-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}", "./...") {
		path, file, _ := strings.Cut(line, "=")
		compiled[path] = file
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range goList("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...") {
		if isInternal(path) {
			continue
		}
		p, err := loader.Import(path)
		if err != nil {
			log.Fatal(err)
		}
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				f.nameOf(p.Scope().Lookup(name))
			}
		}
	}
	for i := 0; i < len(f.pending); i++ {
		f.declare(f.pending[i])
	}
	fmt.Println("package api")
	for _, prefix := range slices.Sorted(maps.Keys(f.imports)) {
		fmt.Printf("import %s %q\n", prefix, f.imports[prefix])
	}
	fmt.Print(f.source.String())
}

func goList(args ...string) []string {
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		log.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

var (
	notInNames = regexp.MustCompile(`\W`)
	// The compiler gives unnamed results names such as #rv1.
	compilersName = regexp.MustCompile(`#\w+`)
	qualifiedName = regexp.MustCompile(`(\w+)§\.(\w+)`)
)

func (f *flattener) prefixOf(p *types.Package) string {
	prefix := notInNames.ReplaceAllString(strings.TrimPrefix(p.Path(), f.module+"/"), "_")
	f.packages[prefix] = p
	return prefix
}

// nameOf returns an object's flat name, and sees that it is declared. The name is exported only if a program can write the original.
func (f *flattener) nameOf(o types.Object) string {
	prefix := f.prefixOf(o.Pkg())
	if !strings.HasPrefix(o.Pkg().Path(), f.module+"/") {
		f.imports["pkg_"+prefix] = o.Pkg().Path()
		return "pkg_" + prefix + "." + o.Name()
	}
	if !f.declared[o] {
		f.declared[o] = true
		f.pending = append(f.pending, o)
	}
	if o.Exported() && !isInternal(o.Pkg().Path()) {
		prefix = strings.ToUpper(prefix[:1]) + prefix[1:]
	}
	return prefix + "_" + o.Name()
}

// spell writes a type with flat names.
func (f *flattener) spell(t types.Type) string {
	text := types.TypeString(t, func(p *types.Package) string { return f.prefixOf(p) + "§" })
	return qualifiedName.ReplaceAllStringFunc(compilersName.ReplaceAllString(text, "_"), func(qualified string) string {
		prefix, name, _ := strings.Cut(qualified, "§.")
		return f.nameOf(f.packages[prefix].Scope().Lookup(name))
	})
}

func (f *flattener) printf(format string, args ...any) { fmt.Fprintf(&f.source, format+"\n", args...) }

func (f *flattener) declare(o types.Object) {
	name := f.nameOf(o)
	switch o := o.(type) {
	case *types.Const:
		if basic, ok := o.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			f.printf("const %s = %s", name, o.Val().ExactString())
		} else {
			f.printf("const %s %s = %s", name, f.spell(o.Type()), o.Val().ExactString())
		}
	case *types.Var:
		f.printf("var %s %s", name, f.spell(o.Type()))
	case *types.Func:
		f.declareFunction(name, o)
	case *types.TypeName:
		if o.IsAlias() {
			f.printf("type %s = %s", name, f.spell(types.Unalias(o.Type())))
		} else {
			f.declareType(name, o.Type())
		}
	}
}

func (f *flattener) declareFunction(name string, function types.Object) {
	f.printf("func %s%s { panic(0) }", name, strings.TrimPrefix(f.spell(function.Type()), "func"))
}

// declareType leaves out what is not exported, so that only what a program can reach is compared.
func (f *flattener) declareType(name string, t types.Type) {
	if _, isStruct := t.Underlying().(*types.Struct); isStruct {
		f.printf("type %s struct {", name)
		for _, field := range exportedFields(t) {
			f.printf("%s %s", field.Name(), f.spell(field.Type()))
		}
		if !types.Comparable(t) {
			f.printf("_ func()")
		}
		f.printf("}")
	} else {
		f.printf("type %s %s", name, f.spell(t.Underlying()))
	}
	onValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		function, receiver := method.Obj(), name
		if onValue.Lookup(function.Pkg(), function.Name()) == nil {
			receiver = "*" + name
		}
		if function.Exported() {
			f.declareFunction("("+receiver+") "+function.Name(), function)
		}
	}
}

// exportedFields returns a struct's own fields and those that it promotes from the structs that it embeds.
func exportedFields(t types.Type) (fields []*types.Var) {
	var visit func(types.Type)
	visit = func(inner types.Type) {
		if pointer, ok := inner.Underlying().(*types.Pointer); ok {
			inner = pointer.Elem()
		}
		s, ok := inner.Underlying().(*types.Struct)
		if !ok {
			return
		}
		for field := range s.Fields() {
			if selected, _, _ := types.LookupFieldOrMethod(t, true, nil, field.Name()); selected == field && field.Exported() {
				fields = append(fields, field)
			}
			if field.Embedded() {
				visit(field.Type())
			}
		}
	}
	visit(t)
	return fields
}
