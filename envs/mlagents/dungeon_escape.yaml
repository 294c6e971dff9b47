# DungeonEscape by POCA, which credits the agent that gave its life with what its team earns later.
# --env-args DungeonEscape --sensors rays,state --set frameskip=2 --set max_episode_steps=100 --worlds 32
behaviors:
  agent:
    trainer_type: poca
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 1.5e-3
      learning_rate_schedule: constant
      beta: 5.0e-3
      num_epoch: 2
    network_settings:
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.97
    time_horizon: 100
    max_steps: 5000000
    summary_freq: 10000
