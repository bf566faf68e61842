detector: opera
