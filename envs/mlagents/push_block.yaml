# PushBlock for a team, with a curriculum. Only POCA learns from a group's reward.
# --env-args PushBlock --set agents=2 --set boxes=2 --sensors rays,state --worlds 16
behaviors:
  agent:
    trainer_type: poca
    hyperparameters:
      batch_size: 256
      buffer_size: 4096
    network_settings:
      hidden_units: 64
      vis_encode_type: fully_connected
    time_horizon: 64
    max_steps: 2000000
    summary_freq: 20000

environment_parameters:
  boxes:
    curriculum:
      - name: one box
        value: 1
        completion_criteria:
          measure: progress
          behavior: agent
          threshold: 0.3
      - name: one or two boxes
        value:
          sampler_type: uniform
          sampler_parameters:
            min_value: 1
            max_value: 2
