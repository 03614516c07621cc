package cli

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/cli-runtime/pkg/resource"
)

// asUTF8 reads what an editor on Windows saves, too.
func asUTF8(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// addInput gives the builder what one -f names. The builder could open files by
// itself, but each must be checked before it is parsed, and a pipe can be read only once.
func addInput(builder *resource.Builder, name string, recursive bool, stdin io.Reader) (errs []error) {
	stream := func(in io.Reader, source string) {
		data, err := io.ReadAll(asUTF8(in))
		if err == nil {
			err = checkAliases(data)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", source, err))
			data = nil
		}
		builder.Stream(bytes.NewReader(data), source)
	}
	if name == "-" {
		stream(stdin, "standard input")
		return errs
	}
	paths, err := filesAt(name, recursive)
	if err != nil || len(paths) == 0 { // A URL, or a mistake for which kubectl has the words.
		builder.FilenameParam(false, &resource.FilenameOptions{Filenames: []string{name}, Recursive: recursive})
		return nil
	}
	for _, path := range paths {
		if file, err := os.Open(path); err != nil {
			errs = append(errs, err)
		} else {
			stream(file, path)
			_ = file.Close() // It was only read.
		}
	}
	return errs
}

// filesAt expands a file, a folder or a pattern, as kubectl does.
func filesAt(name string, recursive bool) (paths []string, err error) {
	roots := []string{name}
	if _, err := os.Stat(name); err != nil && !strings.Contains(name, "://") {
		roots, _ = filepath.Glob(name)
	}
	for _, root := range roots {
		if err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && path != root && !recursive:
				return filepath.SkipDir
			case !entry.IsDir() && (path == root || slices.Contains(resource.FileExtensions, filepath.Ext(path))):
				paths = append(paths, path)
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
