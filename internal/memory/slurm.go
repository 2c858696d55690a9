package memory

import "strconv"

// slurmLimit is the memory that Slurm has granted the job on this node. A cluster
// without cgroups enforces it by watching the job, and kills one that takes more.
func slurmLimit(getenv func(string) string) int64 {
	number := func(name string) int64 {
		value, _ := strconv.ParseUint(getenv(name), 10, 64) // 0 also stands for --mem=0, which asks for the whole node.
		return int64(min(value, 1<<30))
	}
	for _, mebibytes := range []int64{
		number("SLURM_MEM_PER_NODE"),
		number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE"),
		number("SLURM_MEM_PER_GPU") * number("SLURM_GPUS_ON_NODE"),
	} {
		if mebibytes > 0 {
			return min(mebibytes, largest>>20) << 20
		}
	}
	return unlimited
}
