"""The presets. This folder installs as `t2t_keras.configs`."""
