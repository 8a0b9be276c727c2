"""Convert the tests' models from Hugging Face to GGUF, without PyTorch.

    PYTHONPATH=.ci python -m to_gguf HuggingFaceTB/SmolLM2-135M-Instruct chat.gguf
    PYTHONPATH=.ci python -m to_gguf cross-encoder/ms-marco-MiniLM-L6-v2 reranker.gguf
    PYTHONPATH=.ci python -m to_gguf sentence-transformers/all-MiniLM-L6-v2 embedder.gguf

It knows what those families need. For other models, use llama.cpp's convert_hf_to_gguf.py.
"""
