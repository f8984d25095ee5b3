//! x402 wire types, header codecs, amounts, assets and price policy for Stellar.
