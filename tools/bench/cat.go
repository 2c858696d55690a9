package main

func init() {
	register(
		cat("cat-first", "first", "the first read of a level file whose chunks halofs holds decoded"),
		cat("cat-again", "again", "a second read of the same level file"),
	)
}

func cat(name, pass, about string) workload {
	return workload{
		name:  name,
		about: about,
		data:  []fixture{oceanBlosc},
		sides: []side{
			{name: ours, run: mounted(oceanBlosc, "cat.py", "halofs", pass)},
			{name: "tmpfs", run: mounted(oceanBlosc, "cat.py", "tmpfs", pass), must: 0.6, aim: 0.9},
		},
	}
}
