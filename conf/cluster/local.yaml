# An embedded Ray on this machine's loopback interface.
kind: local
workers: null  # at most this many; null: one for each CPU
trial_timeout: null  # seconds after which a trial fails its cell; null: no limit
