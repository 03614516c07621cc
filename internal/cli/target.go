package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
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
	key    client.ObjectKey
}

// onSet makes cmd run on the set that its first argument names.
func onSet(cmd *cobra.Command, connection *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams,
	run func(ctx context.Context, t *target, args []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := connect(connection, streams, args[0])
		if err != nil {
			return err
		}
		err = run(cmd.Context(), t, args[1:])
		if meta.IsNoMatchError(err) {
			return errors.New("this cluster has no YurtAppSets: the CRD is not installed")
		}
		return err
	}
	return cmd
}

func connect(connection *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams, name string) (*target, error) {
	config, err := connection.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.WarningHandler = rest.NewWarningWriter(streams.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	// People will write yas/NAME, as they do for kubectl.
	if kind, bare, found := strings.Cut(name, "/"); found && (kind == "yas" || strings.HasPrefix(strings.ToLower(kind), "yurtappset")) {
		name = bare
	}
	return &target{streams, c, client.ObjectKey{Namespace: defaultNamespace(connection), Name: name}}, nil
}

func (t *target) get(ctx context.Context) (*v1alpha1.YurtAppSet, error) {
	set := &v1alpha1.YurtAppSet{}
	return set, t.client.Get(ctx, t.key, set)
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
