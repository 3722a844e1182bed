package main

import (
	"errors"
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	modulePrefix = "github.com/siding-mq/siding/"
	partsFolder  = "qmgr/internal/"
)

// partsInOrder lists the folders of qmgr/internal from the ground up, as docs/architecture.md does.
// A part may import only those before it. The last two are for tests.
var partsInOrder = strings.Fields(`message selector topic reason discard pace throttle budget durable wal intake store replica dupid retained catalog auth access
	queue member route peer transmit rebalance explain event doctor standby memnet parttest`)

// allowedImports returns which of our folders each may import. A folder stands for those within it too, unless they are listed.
func allowedImports() map[string][]string {
	parts := make([]string, len(partsInOrder))
	base := []string{"mqsc", "cluster", "xmitq", "channel"}
	allowed := map[string][]string{"mqsc": nil, "cluster": nil, "xmitq": nil, "channel": {"xmitq"}, "mqsc/shell": {"mqsc"}, "qmgr/brokerxml": {"mqsc"}}
	for i, name := range partsInOrder {
		parts[i] = partsFolder + name
		allowed[parts[i]] = slices.Concat(base, parts[:i])
	}
	parts = parts[:len(parts)-2]
	allowed["qmgr"] = slices.Concat(base, parts)
	allowed["qmgr/maint"] = allowed["qmgr"]
	allButStore := slices.DeleteFunc(slices.Clone(allowed["qmgr"]), func(folder string) bool { return folder == partsFolder+"store" })
	allowed["qmgr/admin"] = slices.Concat(allButStore, []string{"qmgr"})
	allowed["qmgr/amqp"] = slices.Concat(allowed["qmgr/admin"], []string{"qmgr/admin"})
	allowed["qmgr/web"] = allowed["qmgr/amqp"]
	allowed["qmgr/daemon"] = slices.Concat(allowed["qmgr"], []string{"qmgr", "qmgr/admin", "qmgr/amqp", "qmgr/web", "qmgr/brokerxml", "qmgr/maint"})
	return allowed
}

// listedFolder returns the listed folder that a package is in, or "". A new folder of qmgr does not pass for qmgr itself.
func listedFolder(allowed map[string][]string, pkg string) string {
	for folder := pkg; folder != "." && (folder != "qmgr" || pkg == "qmgr"); folder = filepath.Dir(folder) {
		if _, listed := allowed[folder]; listed {
			return folder
		}
	}
	return ""
}

func TestImportsGoOneWay(t *testing.T) {
	allowed := allowedImports()
	packages := ourPackages(t)
	if !slices.Contains(packages["channel"], modulePrefix+"xmitq") {
		t.Fatalf("the imports were not found: %v", packages)
	}
	for pkg, imports := range packages {
		from := listedFolder(allowed, pkg)
		mayImportAny := strings.HasPrefix(pkg, "cmd/") || strings.HasPrefix(pkg, "qmgr/simulation")
		if from == "" && !mayImportAny {
			t.Errorf("%s has no place in the layout; give it one here and in docs/architecture.md", pkg)
			continue
		}
		for _, path := range imports {
			if strings.Contains(path, "dgraph-io/badger") && from != partsFolder+"store" {
				t.Errorf("%s imports Badger, which only the store may", pkg)
			}
			imported, ours := strings.CutPrefix(path, modulePrefix)
			if to := listedFolder(allowed, imported); ours && !mayImportAny && to != from && !slices.Contains(allowed[from], to) {
				t.Errorf("%s may not import %s; have it declare a small interface instead", pkg, imported)
			}
		}
	}
}

// ourPackages returns what each package imports, apart from its tests, by its folder.
func ourPackages(t *testing.T) map[string][]string {
	const root = "../../"
	packages := map[string][]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == root {
			return err
		}
		if name := entry.Name(); name == "testdata" || name == "node_modules" || name[0] == '.' {
			return fs.SkipDir
		}
		pkg, err := build.ImportDir(path, 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty {
			return nil
		}
		packages[strings.TrimPrefix(path, root)] = pkg.Imports
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return packages
}
