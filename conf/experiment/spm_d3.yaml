# Figure 1 of Shayovitz and Feder: SPM at d = 3 on the BSC and the BEC, against capacity.
# The paper gives no noise levels, so the two values of p are our choice.
#   python -m sweep +experiment=spm_d3
grid:
  algorithm: spm
  channel: [bsc, bec]
  p: [0.1, 0.3]
  d: 3
  n: {from: 100, to: 2000, step: 100}
trials: 1000
