# pba is the best on a typical run, and tempered_pba on average; resampling measures the true mean.
#   python -m sweep +experiment=mean_vs_typical
grid:
  algorithm: [pba, tempered_pba]
  channel: bsc
  p: 0.1
  n: {from: 5, to: 120, step: 5}
estimator: [plain, resampling]
resampling: {populations: 32, size: 4000}
trials: 10000
