# Hallway by PPO with memory. Without `memory`, it picks the right goal about half the time.
# --env-args Hallway --sensors rays,state --set frameskip=3 --set max_episode_steps=67 --worlds 32
behaviors:
  agent:
    trainer_type: ppo
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 1.5e-3
      learning_rate_schedule: constant
      beta: 1.0e-2
      num_epoch: 3
    network_settings:
      hidden_units: 64
      num_layers: 1
      memory:
        sequence_length: 32
        memory_size: 64
    reward_signals:
      extrinsic:
        gamma: 0.98
    time_horizon: 67
    max_steps: 5000000
    summary_freq: 10000
