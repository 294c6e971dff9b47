# Soccer by POCA and self-play. One network plays both teams.
# --env-args Soccer --sensors rays,state --set frameskip=2 --set max_episode_steps=150 --worlds 32
behaviors:
  player:
    trainer_type: poca
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 1.0e-3
      learning_rate_schedule: constant
      beta: 5.0e-3
      num_epoch: 2
    network_settings:
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.97
    time_horizon: 150
    max_steps: 5000000
    summary_freq: 10000
    self_play:
      save_steps: 10000
      swap_steps: 5000
      team_change: 50000
      window: 10
      play_against_latest_model_ratio: 0.5
