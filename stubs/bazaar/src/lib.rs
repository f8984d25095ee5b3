//! An x402 Bazaar with BM25 search in three dialects.
