_target_: tiny_counter.training.CountLoss
kind: density
