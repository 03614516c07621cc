package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// fieldManager does not start with "kubectl": Flux reverts what such managers write.
const fieldManager = client.FieldOwner("poolpatch-cli")

// target is the set that a command names, and the way to it.
type target struct {
	genericiooptions.IOStreams
	client client.WithWatch
	api    schema.GroupVersion
	key    client.ObjectKey
}

// onSet makes cmd run on the set that its first argument names.
func onSet(cmd *cobra.Command, connection *connection, streams genericiooptions.IOStreams,
	run func(ctx context.Context, t *target, args []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.ValidArgsFunction = completeSets(connection)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := connect(cmd.Context(), connection, streams, args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), t, args[1:])
	}
	return cmd
}

// connect finds the API group of the named set. Where both are served, it is the first that has the set.
func connect(ctx context.Context, connection *connection, streams genericiooptions.IOStreams, name string) (t *target, err error) {
	// People will write yas/NAME, as they do for kubectl.
	if kind, bare, found := strings.Cut(name, "/"); found && (kind == "yas" || kind == "pyas" || strings.HasPrefix(strings.ToLower(kind), "yurtappset")) {
		name = bare
	}
	apis, err := connection.servedAPIs()
	for i, api := range apis {
		t = &target{IOStreams: streams, api: api, key: client.ObjectKey{Namespace: connection.namespace(), Name: name}}
		if t.client, err = connection.client(api); err != nil || i == len(apis)-1 {
			break
		}
		if _, err = t.get(ctx); !apierrors.IsNotFound(err) {
			break
		}
	}
	return t, err
}

func (t *target) get(ctx context.Context) (*v1alpha1.YurtAppSet, error) {
	set := &v1alpha1.YurtAppSet{}
	err := t.client.Get(ctx, t.key, set)
	set.SetGroupVersionKind(t.api.WithKind(v1alpha1.Kind))
	return set, err
}

// annotationPatch sets one annotation, or removes it for nil. It names nothing
// of the spec, so it cannot drop the nulls in it.
func annotationPatch(key string, value *string) client.Patch {
	body, _ := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": {key: value}}}) // They are strings.
	return client.RawPatch(types.MergePatchType, body)
}

// follow calls see with the set, and again whenever it changes, until see is done. It outlasts a lost connection.
func (t *target) follow(ctx context.Context, see func(*v1alpha1.YurtAppSet) (done bool, err error)) error {
	if _, err := t.get(ctx); err != nil { // The watch would wait for a set that is not there.
		return err
	}
	only := func(options metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: t.key.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", t.key.Name), Raw: &options}
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := &v1alpha1.YurtAppSetList{}
			return list, t.client.List(ctx, list, only(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return t.client.Watch(ctx, &v1alpha1.YurtAppSetList{}, only(options))
		},
	}
	_, err := watchtools.UntilWithSync(ctx, source, &v1alpha1.YurtAppSet{}, nil, func(event watch.Event) (bool, error) {
		if event.Type == watch.Deleted {
			return false, fmt.Errorf("set %s has been deleted", t.key.Name)
		}
		return see(event.Object.(*v1alpha1.YurtAppSet))
	})
	return err
}
