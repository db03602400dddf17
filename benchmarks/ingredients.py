"""What each addition to bilstm-crf is worth: trained on a third of CCKS 2019's training notes, scored on the rest."""

import corpora

corpus = corpora.ccks2019(corpora.arguments(__doc__).parse_args().data)
train, held_out = corpus.train[::3], corpus.train[1::3] + corpus.train[2::3]
for change in "", "features=none", "bigrams=0", "copies=0", "averaging=0":
    model = corpora.trained(f"bilstm-crf epochs=7 {change}", train, corpus.dev)
    print(f"{change or 'default'}: strict F1 {corpora.strict_f1(model, held_out):.2f}", flush=True)
