source_dir("../helpers", env = environment(), chdir = FALSE, wrap = FALSE)
