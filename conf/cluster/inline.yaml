# No Ray: trials run in the sweep's own process, where a debugger can reach them.
kind: inline
workers: null
trial_timeout: null  # seconds after which a trial fails its cell; null: no limit
