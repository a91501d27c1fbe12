"""Packaging. The build system and the tools are set in pyproject.toml."""

from pathlib import Path

from setuptools import find_packages, setup

COMMANDS = {
    **{name: name for name in ("train", "translate", "evaluate", "generate", "export", "serve")},
    **{name: name for name in ("attention", "plot", "distill", "score", "clean", "checkpoints")},
    "import": "import_model",
}
DOCUMENTS = ["markdown-it-py>=4", "mdit-py-plugins>=0.5", "pysubs2", "translate-toolkit>=3.16"]

setup(
    name="t2t-keras",
    version="0.1.0",
    description="The Transformer on Keras 3: from two text files to a SavedModel that translates",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=[*find_packages(include=["t2t_keras", "t2t_keras.*"]), "t2t_keras.configs"],
    package_dir={"t2t_keras.configs": "configs"},
    package_data={
        "t2t_keras": ["py.typed", "pictures/page.html", "server/page/*"],
        "t2t_keras.configs": ["*.yaml"],
    },
    install_requires=[
        "absl-py>=2.1",
        "ai-edge-litert>=2.4,<2.5",  # We call its C API, which changes between minor versions.
        "filelock>=3.13",
        "huggingface_hub>=1",
        "importlib_resources",  # tensorflow-datasets imports it without declaring it.
        "keras>=3.13,<3.17",  # We read its dense layers' kernels, and extend its attention.
        "flatbuffers",
        "ftfy>=6.1",
        "google-re2",
        "langcodes[data]>=3.4",
        "loky>=3.4",  # It counts cores within a container's quota.
        "lxml>=5",
        "matplotlib>=3.8",
        "ml_dtypes",
        "numpy>=1.26",
        "py3langid>=0.4,<0.5",  # Its model, to which our thresholds are fitted, changes with it.
        "pydantic>=2.7",
        "pyyaml>=6",
        "regex",
        "requests",
        "rich>=13",
        "sacrebleu>=2.4,<3",
        "safetensors>=0.5",
        "scipy>=1.12",
        "sentencepiece>=0.2.2,<0.3",  # We edit its models by their field numbers.
        "tensorboard",  # tf.summary needs it.
        "tensorflow>=2.19,<2.23",  # Our graphs are shaped around its TFLite converter.
        "tensorflow-datasets>=4.9",
        "tensorflow-text>=2.19,<2.23",
        "xopen[zstd]>=2",
        "xxhash>=3",
    ],
    extras_require={
        "ctranslate2": ["ctranslate2>=4.9,<5"],
        "documents": DOCUMENTS,
        "server": [*DOCUMENTS, "httptools", "python-multipart", "starlette>=0.46", "uvicorn>=0.30"],
        "gpu": ["tensorflow[and-cuda]"],
        "tables": ["pyarrow", "python-calamine"],
        "pytorch": [
            "torch>=2.6"
        ],  # For pytorch_model.bin. Its weights-only loader was unsafe before.
        "dev": [
            "build",
            "hypothesis",
            "import-linter",
            "libretranslatepy",
            "markdown",
            "mypy",
            "openpyxl",
            "playwright",
            "psutil",
            "pytest",
            "pytest-xdist",
            "ruff",
            "tensorflow-serving-api",
            "types-PyYAML",
            "types-regex",
            "types-requests",
        ],
    },
    entry_points={
        "console_scripts": [
            f"t2t-{name} = t2t_keras.bin.{module}:main" for name, module in COMMANDS.items()
        ]
    },
)
