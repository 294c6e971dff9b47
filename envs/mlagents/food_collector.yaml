# PPO for FoodCollector, whose one behaviour is "agent".
behaviors:
  agent:
    trainer_type: ppo
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 1.0e-3
      beta: 5.0e-3
      num_epoch: 3
    network_settings:
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.95
    time_horizon: 64
    max_steps: 153600
    summary_freq: 9600
