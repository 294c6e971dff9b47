# PPO for FoodCollector, whose one behaviour is "agent".
# --env-args FoodCollector --sensors grid,state --worlds 32
behaviors:
  agent:
    trainer_type: ppo
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 2.0e-3
      beta: 2.0e-3
      num_epoch: 3
    network_settings:
      hidden_units: 64
      num_layers: 1
      vis_encode_type: fully_connected
    reward_signals:
      extrinsic:
        gamma: 0.9
    time_horizon: 64
    max_steps: 192000
    summary_freq: 19200
