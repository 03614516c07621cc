package pooledit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// Keys sets and removes labels or annotations, by the rules of "kubectl annotate".
type Keys struct {
	// Field is "labels" or "annotations".
	Field string
	// Pods is whether they are the pod template's, and not the workload's own.
	Pods      bool
	Overwrite bool

	set    map[string]string
	remove []string
}

// IsPair reports whether an argument is like KEY=VALUE or KEY-.
func IsPair(arg string) bool { return strings.Contains(arg, "=") || strings.HasSuffix(arg, "-") }

// Parse reads arguments like KEY=VALUE and KEY-.
func (k *Keys) Parse(args []string) error {
	k.set = map[string]string{}
	for _, arg := range args {
		key, value, sets := strings.Cut(arg, "=")
		if !IsPair(arg) {
			return fmt.Errorf("%q is neither KEY=VALUE nor KEY-", arg)
		}
		if sets {
			k.set[key] = value
		} else {
			key = strings.TrimSuffix(key, "-")
			k.remove = append(k.remove, key)
		}
		if problems := validation.IsQualifiedName(key); problems != nil {
			return fmt.Errorf("%q cannot be a key: %s", key, problems[0])
		}
		if strings.HasPrefix(key, names.Prefix) {
			return fmt.Errorf("%s: keys that start with %s are the operator's", key, names.Prefix)
		}
	}
	if at := slices.IndexFunc(k.remove, func(key string) bool { _, both := k.set[key]; return both }); at >= 0 {
		return fmt.Errorf("cannot both set and remove %s in one command", k.remove[at])
	}
	return nil
}

func (k *Keys) path() []string {
	if k.Pods {
		return []string{"spec", "template", "metadata", k.Field}
	}
	return []string{"metadata", k.Field}
}

// Of returns the labels or annotations in question, of a workload.
func (k *Keys) Of(workload overlay.Object) overlay.Object {
	return overlay.Lookup(workload, k.path()...)
}

func (k *Keys) edit(pool *draft) (overlay.Object, error) {
	patch, changes := overlay.Clone(pool.patch), overlay.Object{}
	written, _ := pool.merger.Merge(pool.base, pool.patch) // Before variables are replaced.
	for _, key := range slices.Sorted(maps.Keys(k.set)) {
		value := k.set[key]
		if old := k.Of(pool.final)[key]; old != nil && old != value && k.Of(written)[key] != value && !k.Overwrite {
			return nil, fmt.Errorf("%s already has the value %q; give --overwrite to change it", key, old)
		}
		changes[key] = value
	}
	for _, key := range k.remove {
		switch own, mentioned := k.Of(patch)[key]; {
		case k.Of(written)[key] == nil:
			if !mentioned || own != nil {
				pool.warnings = append(pool.warnings, overlay.Problem{Message: fmt.Sprintf("there is no %s to remove", key)})
			}
		case k.Of(pool.base)[key] != nil:
			changes[key] = nil
		default:
			delete(k.Of(patch), key)
			overlay.Prune(patch, k.path()...)
		}
	}
	if len(changes) == 0 {
		return patch, nil
	}
	second := overlay.Object{}
	maps.Copy(overlay.Ensure(second, k.path()...), changes)
	composed, _ := pool.merger.Compose(pool.base, patch, second) // Strings and nulls cannot be wrong here.
	return composed, nil
}

// verify refuses an edit that a later layer undoes.
func (k *Keys) verify(workload overlay.Object) error {
	const undone = "cannot be changed here: the selector needs it as it is, or the pool's jsonPatch sets it"
	var errs []error
	for _, key := range k.remove {
		if k.Of(workload)[key] != nil {
			errs = append(errs, fmt.Errorf("%s %s", key, undone))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(k.set)) {
		value, present := k.Of(workload)[key].(string)
		if hasVariable := render.Escape(k.set[key]) != k.set[key]; !present || value != k.set[key] && !hasVariable {
			errs = append(errs, fmt.Errorf("%s %s", key, undone))
		} else if problems := validation.IsValidLabelValue(value); k.Field == "labels" && problems != nil {
			errs = append(errs, fmt.Errorf("%q cannot be the value of a label: %s", value, problems[0]))
		}
	}
	return errors.Join(errs...)
}
