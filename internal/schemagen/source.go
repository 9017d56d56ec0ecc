package main

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
)

// source holds what reflection cannot see, by type name.
type source struct {
	// comments has the keys "Type" and "Type.Field".
	comments map[string]string
	// values lists the string constants of a type.
	values map[string][]string
}

func readSource(dir string) (source, error) {
	src := source{map[string]string{}, map[string][]string{}}
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return src, err
	}
	fset := token.NewFileSet()
	files := make([]*ast.File, len(paths))
	for i, path := range paths {
		if files[i], err = parser.ParseFile(fset, path, nil, parser.ParseComments); err != nil {
			return src, err
		}
	}
	pkg, err := doc.NewFromFiles(fset, files, "schemas")
	if err != nil {
		return src, err
	}
	for _, typ := range pkg.Types {
		src.comments[typ.Name] = typ.Doc
		ast.Inspect(typ.Decl, func(node ast.Node) bool {
			if field, ok := node.(*ast.Field); ok && len(field.Names) == 1 {
				src.comments[typ.Name+"."+field.Names[0].Name] = field.Doc.Text()
			}
			return true
		})
		for _, group := range typ.Consts {
			src.values[typ.Name] = append(src.values[typ.Name], literals(group.Decl)...)
		}
	}
	return src, nil
}

func literals(decl ast.Node) (values []string) {
	for node := range ast.Preorder(decl) {
		if lit, ok := node.(*ast.BasicLit); ok {
			if value, err := strconv.Unquote(lit.Value); err == nil {
				values = append(values, value)
			}
		}
	}
	return values
}

// comment describes a type, or a field of it, on one line.
func (s source) comment(t reflect.Type, field string) string {
	key := t.Name()
	if field != "" {
		key += "." + field
	}
	return strings.Join(strings.Fields(s.comments[key]), " ")
}
