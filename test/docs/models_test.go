package docs

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/test/check"
)

// modelSources lists, for each vendor's module, the files that declare its model constants.
var modelSources = map[string][]string{
	"github.com/openai/openai-go/v4":            {"shared/shared.go", "embedding.go"},
	"github.com/anthropics/anthropic-sdk-go/v2": {"message.go"},
	"google.golang.org/genai":                   {"interactions/models/interactions/model.go"},
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	identifier  = regexp.MustCompile(`[\w.*-]*[\w*]`)
	// vendorModel matches a versioned model name of one of the vendors, but not a glob pattern.
	vendorModel = regexp.MustCompile(`^(gpt|gemini|text-embedding|claude(-[a-z]+)?)-\d[^*]*$`)
)

// modelCatalog maps each model that an SDK declares to its deprecation notice, which is empty for a current model.
type modelCatalog map[string]string

func loadModelCatalog(t *testing.T) modelCatalog {
	t.Helper()
	catalog := modelCatalog{}
	for module, paths := range modelSources {
		output, err := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module).Output()
		check.NoError(t, err)
		var downloaded struct{ Dir string }
		check.NoError(t, json.Unmarshal(output, &downloaded))
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(downloaded.Dir, path), nil, parser.ParseComments)
			check.NoError(t, err)
			catalog.addConstants(file)
		}
	}
	return catalog
}

func (c modelCatalog) addConstants(file *ast.File) {
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			continue
		}
		typeName, hasType := spec.Type.(*ast.Ident)
		literal, isLiteral := spec.Values[0].(*ast.BasicLit)
		if !hasType || !isLiteral || !strings.HasSuffix(typeName.Name, "Model") {
			continue
		}
		if model, err := strconv.Unquote(literal.Value); err == nil {
			_, notice, _ := strings.Cut(spec.Doc.Text(), "Deprecated:")
			c[model] += strings.Join(strings.Fields(notice), " ")
		}
	}
}

// findObsolete maps each obsolete model in text to the reason. An undeclared model is obsolete too,
// because Anthropic's SDK removes the constant of a retired model.
func (c modelCatalog) findObsolete(text string) map[string]string {
	obsolete := map[string]string{}
	for _, name := range identifier.FindAllString(text, -1) {
		if notice, isDeclared := c[name]; notice != "" {
			obsolete[name] = "is deprecated: " + notice
		} else if !isDeclared && vendorModel.MatchString(name) {
			obsolete[name] = "is not declared by its vendor's SDK"
		}
	}
	return obsolete
}

func TestExamples_NameNoObsoleteModel(t *testing.T) {
	catalog := loadModelCatalog(t)
	examples := readFiles(t, "README.md", "config/samples/*.yaml")
	for path, text := range readFiles(t, "docs/*.md") {
		examples[path] = strings.Join(fencedBlock.FindAllString(text, -1), "\n")
	}
	for path, text := range examples {
		for model, reason := range catalog.findObsolete(text) {
			t.Errorf("%s: model %s %s", path, model, reason)
		}
	}
}

func TestModelCatalog_FindsObsoleteModels(t *testing.T) {
	catalog := loadModelCatalog(t)
	if !slices.ContainsFunc(slices.Collect(maps.Values(catalog)), func(notice string) bool { return notice != "" }) {
		t.Error("no model has a deprecation notice: check modelSources and the format of the SDKs' comments")
	}
	const text = `{model: gpt-4o} backup/claude-sonnet-4-5, gemini-3-flash. models: ["gpt-5*", claude-opus-*] gemini-api-key`
	actual := slices.Sorted(maps.Keys(catalog.findObsolete(text)))
	if expected := []string{"claude-sonnet-4-5", "gemini-3-flash", "gpt-4o"}; !slices.Equal(actual, expected) {
		t.Errorf("obsolete models = %q, expected %q", actual, expected)
	}
}
