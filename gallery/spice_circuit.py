"""Map a transistor amplifier's gain with ngspice, from a template of its netlist."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import kerode

Path("amp.tpl").write_text("""common-emitter amplifier
Vcc vcc 0 9
Vin in 0 DC 0 AC 1
Cin in base 10u
R1 vcc base {bias}
R2 base 0 10k
Rc vcc out {load}
Re emitter 0 220
Q1 out base emitter npn
.model npn NPN(BF=150 VAF=80)
.ac dec 5 100 100k
.meas ac gain find vm(out) at=1k
.print ac vm(out)
.end
""")

ngspice = kerode.Program(["ngspice", "-b", "amp.cir"], templates={"amp.tpl": "amp.cir"})
bounds = {"bias": (3e4, 1e5, "log"), "load": (1e3, 1e4, "log")}
campaign = kerode.Campaign(bounds, path="amp.csv", outputs="gain")
campaign.run(ngspice, budget=40, batch=2)

bias, load = np.meshgrid(np.geomspace(3e4, 1e5, 100), np.geomspace(1e3, 1e4, 100))
grid = pd.DataFrame({"bias": bias.ravel(), "load": load.ravel()})
gain = campaign.surrogate.predict(grid).reshape(bias.shape)

figure, ax = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
shades = ax.contourf(bias, load, gain, levels=12, cmap="Blues")
ax.plot("bias", "load", "C1o", data=campaign.runs, mec="black", clip_on=False)
ax.set(xscale="log", yscale="log", xlabel="bias resistor (Ω)", ylabel="load (Ω)")
ax.set_title("The gain collapses where the transistor saturates")
figure.colorbar(shades, label="predicted gain")
figure.savefig("spice_circuit.png")
