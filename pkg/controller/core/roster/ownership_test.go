package roster_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// written lists what a statement assigns, deletes from or takes the address of.
func written(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return node.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.UnaryExpr:
		if node.Op == token.AND {
			return []ast.Expr{node.X}
		}
	case *ast.CallExpr:
		if name := types.ExprString(node.Fun); name == "delete" || name == "clear" {
			return node.Args[:1]
		}
	}
	return nil
}

func TestNoOtherPackageAssignsAField(t *testing.T) {
	field := regexp.MustCompile(`Roster\.[A-Z]|^entry\.(Phase|Revision|Domain)`)
	files := token.NewFileSet()
	checked := 0
	visit := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") ||
			filepath.Base(filepath.Dir(path)) == "roster" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		checked++
		for node := range ast.Preorder(file) {
			for _, target := range written(node) {
				if text := types.ExprString(target); field.MatchString(text) {
					t.Errorf("%s writes %s", files.Position(target.Pos()), text)
				}
			}
		}
		return nil
	}
	err := errors.Join(filepath.WalkDir("../../..", visit), filepath.WalkDir("../../../../cmd", visit))
	if err != nil || checked == 0 {
		t.Errorf("%d files were checked, with error %v", checked, err)
	}
}
