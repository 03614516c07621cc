package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// errOvertaken means that what a write was based on is no longer so. The change
// that overtook it will start another pass.
var errOvertaken = errors.New("it changed while it was being written")

// stillCurrent stops a long pass as soon as the cache shows its set being deleted.
func (p *Pass) stillCurrent(ctx context.Context) error {
	const trusted = 20 * time.Millisecond // No cache is fresher than that anyway.
	if at := p.currentAt.Load(); at != nil && time.Since(*at) < trusted {
		return nil
	}
	var set v1alpha1.YurtAppSet
	if err := p.sameSet(&set, p.cached.Get(ctx, client.ObjectKeyFromObject(p.set), &set, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	p.currentAt.Store(new(time.Now()))
	return nil
}

// readSet asks the API server whether the set is as the cache showed it. That
// is worth a request before anything is created, taken over or removed.
func (p *Pass) readSet(ctx context.Context) error {
	kind, err := p.cached.GroupVersionKindFor(p.set)
	if err != nil {
		return err
	}
	var set metav1.PartialObjectMetadata
	set.SetGroupVersionKind(kind)
	if err := p.sameSet(&set, p.server.Get(ctx, client.ObjectKeyFromObject(p.set), &set)); err != nil {
		return err
	}
	if set.Generation != p.set.Generation {
		return errOvertaken
	}
	return nil
}

func (p *Pass) sameSet(set client.Object, readErr error) error {
	if client.IgnoreNotFound(readErr) != nil {
		return fmt.Errorf("reading the set: %w", readErr)
	}
	if set.GetUID() != p.set.UID || set.GetDeletionTimestamp() != nil {
		return errOvertaken
	}
	return nil
}

// listNames returns the name of every object of a kind in the set's namespace, ours or not.
func (p *Pass) listNames(ctx context.Context, kind render.Kind) (map[string]bool, error) {
	taken := map[string]bool{}
	if err := workload.EachMetadata(ctx, p.server, kind.GroupVersionKind, p.set.Namespace, labels.Everything(), func(object *metav1.PartialObjectMetadata) {
		taken[object.Name] = true
	}); err != nil {
		return nil, fmt.Errorf("checking that the name is free: %w", err)
	}
	return taken, nil
}

// lookUp reads an object from the API server, or returns nil if there is none.
// The cache cannot say that a name is free: it lags, and holds only our objects.
func (p *Pass) lookUp(ctx context.Context, object render.Object) (client.Object, error) {
	if list := p.takenNames[object.Kind.Kind]; list != nil {
		if taken, err := list(); err != nil || !taken[object.Name] {
			return nil, err
		}
	}
	live, err := p.newObject(object)
	if err != nil {
		return nil, err
	}
	if err := p.server.Get(ctx, client.ObjectKeyFromObject(live), live); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return live, nil
}

// newObject returns an empty typed object with the kind and name of a rendered one.
func (p *Pass) newObject(object render.Object) (client.Object, error) {
	empty, err := p.cached.Scheme().New(object.Kind)
	if err != nil {
		return nil, err
	}
	typed := empty.(client.Object)
	typed.SetNamespace(p.set.Namespace)
	typed.SetName(object.Name)
	return typed, nil
}

// readWhole reads the live object with what the cache leaves out: its managers,
// and any fields that are newer than our types.
func (t *task) readWhole(ctx context.Context) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(t.want.Object.Kind)
	return live, t.readAgain(ctx, live)
}

// readAgain reads the live object from the API server, and fails if another has taken its name.
func (t *task) readAgain(ctx context.Context, into client.Object) error {
	if err := t.server.Get(ctx, client.ObjectKeyFromObject(t.Live), into); err != nil {
		return err
	}
	if into.GetUID() != t.Live.GetUID() {
		return errOvertaken
	}
	return nil
}

// CatchUp replaces each cached object of which the cache has not yet seen our
// last write. A rollout must never be planned on how things were before that.
func (a *Applier) CatchUp(ctx context.Context, memory *Memory, objects map[Key]client.Object) error {
	for key, cached := range objects {
		if !memory.of(key).isAheadOf(cached) {
			continue
		}
		fresh := reflect.New(reflect.TypeOf(cached).Elem()).Interface().(client.Object)
		switch err := a.server.Get(ctx, client.ObjectKeyFromObject(cached), fresh); {
		case client.IgnoreNotFound(err) != nil:
			return fmt.Errorf("reading %s: %w", key, err)
		case err != nil || controllerOf(fresh) != controllerOf(cached):
			delete(objects, key)
		default:
			objects[key] = fresh
		}
	}
	return nil
}
