_target_: crowdkit.losses.GeneralizedLoss
kind: density
cost: perspective # perspective, exponential, euclidean or squared_euclidean
eta: 0.6 # of the exponential cost
epsilon: 0.01
rho: 0.5
tau: 0.1
pixel_norm: l2 # l1 or l2
point_norm: l1
cell_offset: 0.5 # true cell centres; 1.0 is the official grid
