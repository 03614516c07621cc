package overlay

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// JSONPatch applies an RFC 6902 patch, and checks the result as Check does.
// Unlike a merge it stops at its first failing operation: the later ones would
// be aimed at an object that never came to be.
func (m Merger) JSONPatch(object Object, operations []v1alpha1.JSONPatchOperation) (Object, Report) {
	failed := func(path string, err error) (Object, Report) {
		return Clone(object), Report{Errors: []Problem{{path, err.Error()}}}
	}
	document, err := json.Marshal(object)
	if err != nil {
		return failed("", err)
	}
	for i, operation := range operations {
		if document, err = applyOperation(document, operation); err != nil {
			return failed(fmt.Sprintf("[%d] %s %q", i, operation.Op, operation.Path), err)
		}
	}
	patched, err := Decode(document)
	if err != nil {
		return failed("", fmt.Errorf("the result %w", err))
	}
	return m.check(patched, false)
}

func applyOperation(document []byte, operation v1alpha1.JSONPatchOperation) ([]byte, error) {
	if err := wellFormed(operation); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal([]v1alpha1.JSONPatchOperation{operation})
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	patched, err := patch.ApplyWithOptions(document, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: MaxBytes})
	switch {
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return nil, errors.New("the test failed")
	case errors.Is(err, jsonpatch.ErrMissing) && operation.Op == "add":
		return nil, errors.New("there is nothing to add to; add the enclosing list or object itself")
	case errors.Is(err, jsonpatch.ErrMissing) && operation.From != "":
		return nil, fmt.Errorf("either %q or the parent of this path does not exist", operation.From)
	case errors.Is(err, jsonpatch.ErrMissing):
		return nil, errors.New("no such path")
	case errors.Is(err, jsonpatch.ErrInvalidIndex):
		return nil, errors.New("the list has no such index")
	case err != nil:
		return nil, err
	case len(patched) > MaxBytes:
		return nil, fmt.Errorf("the object would pass the limit of %d MiB", MaxBytes>>20)
	}
	return patched, nil
}

func wellFormed(operation v1alpha1.JSONPatchOperation) error {
	if !strings.HasPrefix(operation.Path, "/") {
		return errors.New(`path must start with "/" and name a part of the object, as in /spec/replicas`)
	}
	switch operation.Op {
	case "add", "replace", "test":
		if len(operation.Value) == 0 {
			return errors.New("needs a value")
		}
	case "move", "copy":
		if !strings.HasPrefix(operation.From, "/") {
			return errors.New(`needs a "from" that starts with "/"`)
		}
	}
	return nil
}
