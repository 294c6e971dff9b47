# LaserCollector by PPO with hybrid actions: three continuous axes, and a branch for the laser.
# --env-args LaserCollector --continuous --sensors rays,state --worlds 8
behaviors:
  agent:
    trainer_type: ppo
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 1.5e-3
      learning_rate_schedule: constant
      beta: 2.0e-3
      num_epoch: 3
    network_settings:
      hidden_units: 64
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.93
    time_horizon: 64
    max_steps: 5000000
    summary_freq: 24000
