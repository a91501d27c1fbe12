# T2T_EXPORT=/absolute/path/of/the/export docker compose --file export/serving/compose.yaml up
services:
  translator:
    image: tensorflow/serving:2.20.0
    platform: linux/amd64  # The image has no other, so on ARM it is emulated.
    command:
      - --model_config_file=/config/models.config
      - --model_config_file_poll_wait_seconds=5
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
      - --monitoring_config_file=/config/monitoring.config
      - --rest_api_timeout_in_ms=60000
    environment:
      TF_ENABLE_ONEDNN_OPTS: "1"
    # Serving checks no credentials, so only this machine may reach it.
    ports:
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes:
      - ${T2T_EXPORT:?set it to the absolute path of the folder that t2t-export wrote}:/models/translator:ro
      - .:/config:ro
    restart: unless-stopped
