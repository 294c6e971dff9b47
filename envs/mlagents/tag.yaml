# Tag's two behaviours, each trained by PPO against the other.
# --env-args Tag --sensors rays,state --worlds 16
default_settings:
  trainer_type: ppo
  hyperparameters:
    batch_size: 256
    buffer_size: 2048
    learning_rate: 1.0e-3
  network_settings:
    hidden_units: 64
    num_layers: 1
    vis_encode_type: fully_connected # the default needs 20 x 20 cells, and Tag's grid has 16 x 16
  reward_signals:
    extrinsic:
      gamma: 0.95
  time_horizon: 64

# Steps are counted by agent, and there are three chasers to a runner.
behaviors:
  chaser:
    max_steps: 300000
    summary_freq: 9600
  runner:
    max_steps: 100000
    summary_freq: 3200
