# Runs the Serving tests against the real server, taken from the stock image.
name: serving
on: [push, pull_request]
permissions:
  contents: read
jobs:
  stock-image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Put the image's server on the PATH
        run: |
          docker create --name stock tensorflow/serving:2.20.0
          sudo docker cp stock:/usr/bin/tensorflow_model_server /usr/local/bin/
          tensorflow_model_server --version
      - run: make install
      - run: .venv/bin/pytest tests/runtimes/test_serving.py
      - name: Serve the demo through the compose file
        run: |
          make demo
          T2T_EXPORT="$PWD/build/demo/export" docker compose --file export/serving/compose.yaml up --detach
          curl --fail --retry 30 --retry-delay 2 --retry-all-errors http://localhost:8501/v1/models/translator
          .venv/bin/t2t-evaluate --model=http://localhost:8501/v1/models/translator \
            --source=build/demo/test.en --target=build/demo/test.de
