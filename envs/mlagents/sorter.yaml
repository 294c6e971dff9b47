# PPO for Sorter, with more tiles in each lesson. `--set tiles=20` sets the capacity for the last.
# --env-args Sorter --set tiles=20 --sensors entities,state --worlds 32
behaviors:
  agent:
    trainer_type: ppo
    hyperparameters:
      batch_size: 256
      buffer_size: 4096
      learning_rate: 1.0e-3
    network_settings:
      hidden_units: 128
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.97
    time_horizon: 64
    max_steps: 1000000
    summary_freq: 20000

environment_parameters:
  tiles:
    curriculum:
      - name: 2 tiles
        value: 2
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.08 }
      - name: 4 tiles
        value: 4
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.16 }
      - name: 6 tiles
        value: 6
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.24 }
      - name: 8 tiles
        value: 8
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.32 }
      - name: 10 tiles
        value: 10
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.40 }
      - name: 12 tiles
        value: 12
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.48 }
      - name: 14 tiles
        value: 14
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.56 }
      - name: 16 tiles
        value: 16
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.64 }
      - name: 18 tiles
        value: 18
        completion_criteria: { measure: progress, behavior: agent, threshold: 0.72 }
      - name: 20 tiles
        value: 20
