package node

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"skep/dfs"
	"skep/internal/roster"
)

// censusEvery bounds how often scraping may look at every block.
const censusEvery = 15 * time.Second

func (n *Node) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &collector{node: n})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads the node's figures when they are asked for.
type collector struct {
	node *Node

	mu       sync.Mutex
	census   dfs.Census
	censusAt time.Time
}

// Describe sends nothing, which lets Collect send any metrics.
func (*collector) Describe(chan<- *prometheus.Desc) {}

type samples chan<- prometheus.Metric

// add takes one label and its value, or none.
func (s samples) add(kind prometheus.ValueType, name, help string, value int64, label ...string) {
	half := len(label) / 2
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("skep_"+name, help, label[:half], nil), kind, float64(value), label[half:]...)
}

const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	n, out := c.node, samples(metrics)
	out.add(gauge, "memory_used_bytes", "Memory reserved by queries and caches.", n.Budget.Used())
	out.add(gauge, "memory_limit_bytes", "The memory budget.", n.Budget.Limit())
	local, remote := n.client.Traffic()
	for from, bytes := range map[string]int64{"local": local, "remote": remote} {
		out.add(counter, "dfs_read_bytes_total", "Bytes of blocks that this process has read.", bytes, "from", from)
	}
	if n.store != nil {
		stored, space := n.store.Usage()
		out.add(gauge, "worker_stored_bytes", "Bytes of replicas on this worker.", stored)
		out.add(gauge, "worker_free_bytes", "Room for more replicas on this worker.", space.Free)
	}
	if n.Journal != nil {
		c.collectCluster(out)
		c.collectJobs(out)
	}
}

func (c *collector) collectCluster(out samples) {
	n, leads := c.node, int64(0)
	if n.Journal.IsLeader() {
		leads = 1
	}
	out.add(gauge, "master_is_leader", "1 on the master that leads.", leads)
	out.add(gauge, "journal_index", "The last commit applied on this master.", int64(n.Journal.View().Index()))
	byHealth := map[roster.Health]int64{roster.Live: 0, roster.Silent: 0, roster.Dead: 0}
	for _, worker := range n.FS.Roster().Workers() {
		if !worker.Replaced && (!worker.Retiring || worker.Health == roster.Live) {
			byHealth[worker.Health]++
		}
	}
	for health, count := range byHealth {
		out.add(gauge, "workers", "Workers in service.", count, "health", health.String())
	}
	stored, space := n.FS.Space()
	out.add(gauge, "dfs_stored_bytes", "Bytes of replicas on all workers.", stored)
	out.add(gauge, "dfs_free_bytes", "Room for more replicas on all workers.", space.Free)
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.censusAt) > censusEvery {
		census, err := n.FS.TakeCensus(n.Journal.View())
		if err != nil {
			out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
			return
		}
		c.census, c.censusAt = census, time.Now()
	}
	out.add(gauge, "dfs_blocks", "Blocks.", int64(c.census.Blocks))
	out.add(gauge, "dfs_under_replicated_blocks", "Blocks with fewer replicas than they want.", int64(c.census.UnderReplicated))
	out.add(gauge, "dfs_lost_blocks", "Blocks without a good replica.", int64(c.census.Lost))
}

func (c *collector) collectJobs(out samples) {
	totals := c.node.Cluster.Totals()
	_, slots := c.node.Cluster.Capacity()
	out.add(gauge, "slots", "Task slots on live workers.", int64(slots))
	out.add(gauge, "jobs_running", "Jobs that run or wait on this master.", totals.RunningJobs)
	out.add(counter, "jobs_total", "Jobs started on this master.", totals.Jobs)
	out.add(counter, "jobs_failed_total", "Jobs that failed or were cancelled.", totals.FailedJobs)
	out.add(counter, "attempts_total", "Task attempts started by this master.", totals.Attempts)
	for name, value := range totals.Counters {
		out.add(counter, "job_counters_total", "The counters of the jobs that have ended.", value, "counter", name)
	}
}
