"""`benchmark.rows_hash` of each split of the paper's data sets."""

HASHES = {
    "S-FZ": {
        "train": "8d2880c990f84abd4627891f9af194f8",
        "valid": "bb92b99c93329d04ec5aeacde70c46f2",
        "test": "9f8508f6b1d1e6d644364c1aa887305a",
    },
    "S-DG": {
        "train": "2c8e1cb8e4d5fc796beaadcd6651d539",
        "valid": "29c541baee229c9d1d231fa5295be1b8",
        "test": "73b44832e9e2ef61f0413b4e07b50a72",
    },
    "S-DA": {
        "train": "36c98bd3abe925fdf218928870335c9a",
        "valid": "23b855cc9e801a384b3e9cb39e870c66",
        "test": "3b771880c5f9ed35762e91d82a0eb351",
    },
    "S-AG": {
        "train": "b3253bdf73185cc642ce9a29a75a1b6c",
        "valid": "3d6765ea6bb07c091f28deccf569019e",
        "test": "4128b9be684e91f11d61afb2c0270d7e",
    },
    "S-WA": {
        "train": "c3beb10aecc43383b9487c783d74c04b",
        "valid": "3c6febfefe6534dd755b3ec20425a5a9",
        "test": "210f846a37fa3501e4e27a8e78dccdcc",
    },
    "S-BR": {
        "train": "f4a71a5b6be181a9ce16117de447b511",
        "valid": "b852a0038ebb25991b3eea51845dbe60",
        "test": "fb7cc784c133ebc178647d8244a64482",
    },
    "S-IA": {
        "train": "f13ece003d9cb0d1587cf23aead7d7c6",
        "valid": "aaf470fdc391e7d764ab33a2cd1c4f31",
        "test": "752a8d6e518f893aa87f2da93565c89c",
    },
    "T-AB": {
        "train": "c58c78fd04925aa4bc3344cc2ae18207",
        "valid": "3a5d03c670878d352b8b4985b5f87729",
        "test": "d106deb21b27345c8e3b7e3cc4e14a56",
    },
    "D-IA": {
        "train": "a82a6cfe3326c0f6c928067ad3f0adb6",
        "valid": "dd171ae8d614037f8d9d1016c8d9f221",
        "test": "09e2d4abf841c6e4f559e279e02b0cd2",
    },
    "D-DA": {
        "train": "137a0b5b7b6c21894d4e15daf67eedb9",
        "valid": "31744d385fd70e17541fa5e00671a577",
        "test": "80f977ab4861cf129e062a6fe45c3385",
    },
    "D-DG": {
        "train": "6e6cb3dbcc76c11a74b8d55942cf3c35",
        "valid": "86ac09e8455750940763de4f09680f0d",
        "test": "7347d58119c759a531af9214c7c793b0",
    },
    "D-WA": {
        "train": "5dcf912e667c6aec91e61492a1ff22bc",
        "valid": "3ef24c26df8d59cac0f7bdee825da86d",
        "test": "41c14db4bfb909b47b94314068702db1",
    },
}
