import numpy as np
import pytest

from pairmark.errors import InputError
from pairmark.io import read_study

GEO = """!Series_title|"A study"
!Sample_characteristics_ch1|"age: 40"|"sex: F"
!Sample_characteristics_ch1|"sex: M"|"age: 50"
!series_matrix_table_begin
"ID_REF"|"s1"|"s2"
A|1|2
B|0|null
!series_matrix_table_end
"""
GCT = "#1.2\n2|2\nName|Description|s1|s2\nA|7|1|2\nB|8|0|\n"
GCT3 = "#1.3\n2|2|1|2\nid|symbol|s1|s2\nage|na|40|50\nsex|na|M|F\nA|a|1|2\nB|b|0|\n"
MWTAB = """#METABOLOMICS WORKBENCH
SUBJECT_SAMPLE_FACTORS |-|s2|sex:F|age=50
SUBJECT_SAMPLE_FACTORS |-|s1|sex:M|age=40
MS_METABOLITE_DATA_START
Samples|s1|s2
Factors|sex:M|sex:F
A|1|2
B|0|
MS_METABOLITE_DATA_END
"""
MAF = "database_identifier|metabolite_identification|taxid|s1|s2\n|A|9606|1|2\nCHEBI:1|B|9606|0|\n"
COUNTS = "# Program\nGeneid|Chr|Start|End|Strand|Length|/x/s1.bam|/x/s2.bam\nA|1|1|9|+|9|1|2\nB|1|1|9|+|9|0|\n"
OLINK = """SampleID|SampleType|OlinkID|Assay|AssayType|NPX|SampleQC
s1|SAMPLE|OID1|A|assay|1|PASS
s1|SAMPLE|OID2|B|assay|0|WARN
s1|SAMPLE|OID3|Extension control 1|ext_ctrl|5|PASS
s2|SAMPLE|OID1|A|assay|2|PASS
s2|SAMPLE|OID2|B|assay|9|FAIL
pc|PLATE_CONTROL|OID1|A|assay|7|PASS
pc|PLATE_CONTROL|OID1|A|assay|8|PASS
"""
OLINK_WIDE = """NPX data|||
Panel|P|P|P
Assay|A|B|QC Warning
OlinkID|OID1|OID2|
s1|1|0|Pass
s2|2||Warning
CONTROL_SAMPLE 1|4|4|Pass
LOD|3|3|
"""
METABOANALYST = "Sample|s1|s2\nLabel|x|y\nA|1|2\nB|0|\n"
MAXQUANT = """\
Protein IDs|Majority protein IDs|Intensity s1|LFQ intensity s1|LFQ intensity s2|Reverse|id|MS/MS IDs
A|A|9|1|2||0|1
B|B|9|3|0||1
REV__C|REV__C|9|5|5|+|2|3
"""
DIANN = "Protein.Group|Genes|N.Sequences|D:\\s1.raw|D:\\s2.raw\nA|a|4|1|2\nB|b|5|3|0\ncRAP-K|k|1|1|1\n"


@pytest.mark.parametrize(
    "text",
    [GEO, GCT, GCT3, MWTAB, MAF, COUNTS, OLINK, OLINK_WIDE, METABOANALYST, MAXQUANT, DIANN],
    ids=lambda text: text[:12],
)
def test_formats(write, text):
    study = read_study(write(text.replace("|", "\t")))
    assert (list(study.features.index), list(study.features)) == (["s1", "s2"], ["A", "B"])
    np.testing.assert_array_equal(study.features, [[1, 3 if text in (MAXQUANT, DIANN) else 0], [2, np.nan]])
    if text in (GEO, GCT3, MWTAB):
        assert study.samples.to_dict("list") == {"age": [40, 50], "sex": ["M", "F"]}


@pytest.mark.parametrize("text", [GEO, GCT, MWTAB], ids=lambda text: text[:12])
def test_a_missing_last_line_is_noticed(write, text):
    with pytest.raises(InputError, match="Download it again"):
        read_study(write("\n".join(text.replace("|", "\t").splitlines()[:-1])))


def test_cls(write):
    gct = write(GCT.replace("|", "\t"))
    assert list(read_study(gct, write("2 2 1\n# ill well\n0 1\n", "a.cls")).samples["class"]) == [
        "ill",
        "well",
    ]
    with pytest.raises(InputError, match="which label"):
        read_study(gct, write("2 2 1\n# ill well\n1 0\n", "b.cls"))


@pytest.mark.parametrize(
    ("file", "shape", "first"),
    [
        ("diann/report.pg_matrix.tsv", (9, 130), 32235.38316),
        ("featurecounts/counts.txt", (9, 3683), 11588),
        ("geo/GSE42872_series_matrix.txt.gz", (6, 33297), 7.24559),
        ("gsea/Leukemia_hgu95av2.first3000.gct", (48, 3000), -161.8),
        ("maxquant/proteinGroups.txt", (10, 773), np.nan),
        ("metaboanalyst/human_cachexia.csv", (77, 63), 40.85),
        ("olink/npx_data1.xlsx", (156, 184), 12.9561425886431),
        ("olink/npx_data_ext.parquet", (1, 1), 0),
        ("somascan/example_data10.adat", (9, 4979), 476.5),
        ("workbench/ST000017_AN000035.txt", (42, 319), np.nan),
    ],
)
def test_real_files(shared, file, shape, first):
    features = read_study(shared / "formats" / file).features
    assert features.shape == shape
    np.testing.assert_equal(features.iat[0, 0], first)


@pytest.mark.parametrize(
    ("file", "message"),
    [("geo/GSE99709_series_matrix.txt.gz", "no data table"), ("olink/npx_data_v3.csv", "control")],
)
def test_real_files_without_a_study(shared, file, message):
    with pytest.raises(InputError, match=message):
        read_study(shared / "formats" / file)


def test_real_exports_equal_their_tidy_copies(shared):
    tidy = read_study(shared / "data/gisby_covid_olink_serum/features.csv.gz").features
    assert read_study(shared / "formats/olink/serum_npx_level.csv").features.reindex_like(tidy).equals(tidy)
    tidy = read_study(shared / "data/mtbls1_t2d_urine/features.csv.gz").features
    folder = shared / "formats/metabolights"
    study = read_study(next(folder.glob("m_*")), folder / "s_MTBLS1.txt", clinical=["gender"])
    # The tidy copy's last column comes from the MAF's blank last row.
    np.testing.assert_array_equal(study.features.loc[tidy.index], tidy.iloc[:, :-1])
