_target_: crowdkit.losses.PointLoss
kind: points
matching: one_to_one # or the ablations nearest_proposal and nearest_head
distance_weight: 0.05
radius: 8.0 # pixels; for the ablations only
background_weight: 0.5
point_weight: 2e-4 # 0 reproduces the official code, which never applies this term
point_error: squared # or absolute
