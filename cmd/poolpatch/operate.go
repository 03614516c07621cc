package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/controllers"
	"github.com/poolpatch/poolpatch/internal/preflight"
	"github.com/poolpatch/poolpatch/internal/version"
)

// operate runs the operator until ctx ends.
func operate(ctx context.Context, opts *options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("found no cluster to work on; set KUBECONFIG or --kubeconfig: %w", err)
	}
	config.UserAgent = "poolpatch/" + version.String()
	log := zap.New(zap.UseFlagOptions(&opts.log))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	if err := preflight.CheckCRD(ctx, config); err != nil {
		return err
	}
	manager, err := newManager(config, opts)
	if err != nil {
		return err
	}
	if err := errors.Join(
		controllers.Setup(ctx, manager),
		manager.AddHealthzCheck("ping", healthz.Ping),
		manager.AddReadyzCheck("cache", cacheSynced(manager)),
	); err != nil {
		return err
	}
	log.Info("Starting", "version", version.String(), "cluster", config.Host)
	return manager.Start(ctx)
}

func newManager(config *rest.Config, opts *options) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), autoscalingv2.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cacheOptions, err := controllers.CacheOptions()
	if err != nil {
		return nil, err
	}
	metrics := metricsserver.Options{BindAddress: opts.metricsAddress, SecureServing: opts.metricsSecure}
	if opts.metricsSecure {
		metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	return ctrl.NewManager(config, ctrl.Options{
		Scheme:                 scheme,
		Cache:                  cacheOptions,
		Metrics:                metrics,
		HealthProbeBindAddress: opts.probeAddress,
		LeaderElection:         opts.leaderElect,
		LeaderElectionID:       "poolpatch",
		// Safe because the process ends as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
	})
}

func cacheSynced(manager ctrl.Manager) healthz.Checker {
	return func(request *http.Request) error {
		if !manager.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the cache has not been filled yet")
		}
		return nil
	}
}
