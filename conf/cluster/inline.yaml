# No Ray: trials run in the sweep's own process, where a debugger can reach them.
kind: inline
workers: null
