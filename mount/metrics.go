package mount

import (
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/halofs/halofs/fs"
	"github.com/halofs/halofs/views"
)

// Metrics publishes one mount's counters to Prometheus. A nil *Metrics publishes nothing.
type Metrics struct {
	listener net.Listener
	reads    prometheus.Histogram
}

// ListenForMetrics takes an address, so that a bad one is known before the source is opened.
func ListenForMetrics(address string) (*Metrics, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return &Metrics{listener, prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "halofs_read_duration_seconds",
		Help:    "Time to answer a read from the kernel.",
		Buckets: prometheus.ExponentialBuckets(10e-6, 4, 12),
	})}, nil
}

// URL is where the metrics are.
func (m *Metrics) URL() string { return "http://" + m.listener.Addr().String() + "/metrics" }

func (m *Metrics) observeRead(elapsed time.Duration) {
	if m != nil {
		m.reads.Observe(elapsed.Seconds())
	}
}

func (m *Metrics) publish(served Tree, files *fs.FileSystem, done <-chan struct{}) {
	if m == nil {
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		m.reads,
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(out, served.Stats(), files.Inodes()) }),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(m.listener) }() // It ends with an error when it is closed.
	go func() {
		<-done
		server.Close()
	}()
}

func collect(out chan<- prometheus.Metric, stats views.Stats, inodes int) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	for _, m := range []struct {
		name  string
		kind  prometheus.ValueType
		value int64
		help  string
	}{
		{"chunks_decoded_total", counter, stats.ChunksDecoded, "Source chunks of data variables decoded."},
		{"source_reads_total", counter, stats.SourceReads, "Requests to the source."},
		{"source_bytes_total", counter, stats.SourceBytes, "Bytes read from the source."},
		{"served_bytes_total", counter, stats.ServedBytes, "Bytes given to readers."},
		{"read_errors_total", counter, stats.ReadErrors, "Reads answered with an error."},
		{"cache_hits_total", counter, stats.CacheHits, "Uses of a chunk that found it decoded."},
		{"cache_misses_total", counter, stats.CacheMisses, "Uses of a chunk that waited for it."},
		{"resident_bytes", gauge, stats.ResidentBytes, "Decoded data held."},
		{"peak_resident_bytes", gauge, stats.PeakResidentBytes, "The most decoded data ever held."},
		{"budget_bytes", gauge, stats.BudgetBytes, "The ceiling on decoded data held."},
		{"inodes", gauge, int64(inodes), "Files and folders that the kernel remembers."},
	} {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("halofs_"+m.name, m.help, nil, nil), m.kind, float64(m.value))
	}
	resident := prometheus.NewDesc("halofs_resident_levels", "Levels held.", []string{"variable"}, nil)
	for variable, levels := range stats.ResidentLevels {
		out <- prometheus.MustNewConstMetric(resident, gauge, float64(len(levels)), strings.ToValidUTF8(variable, "?"))
	}
}
