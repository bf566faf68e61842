// Geant4 with FTFP_BERT in a stack of slabs, behind the C interface that driver.py calls. Millimetres and GeV.

#include <vector>

#include "FTFP_BERT.hh"
#include "G4Box.hh"
#include "G4Event.hh"
#include "G4LogicalVolume.hh"
#include "G4NistManager.hh"
#include "G4PVPlacement.hh"
#include "G4ParticleTable.hh"
#include "G4RunManager.hh"
#include "G4SDManager.hh"
#include "G4StepLimiterPhysics.hh"
#include "G4SystemOfUnits.hh"
#include "G4UserLimits.hh"
#include "G4UserTrackingAction.hh"
#include "G4VSensitiveDetector.hh"
#include "G4VUserDetectorConstruction.hh"
#include "G4VUserPrimaryGeneratorAction.hh"
#include "Randomize.hh"

namespace {

// These four are rows of doubles, with the same columns as in driver.py.
struct Point {
  double x, y, z;
  Point() = default;
  Point(const G4ThreeVector& vector) : x(vector.x()), y(vector.y()), z(vector.z()) {}
  G4ThreeVector vector() const { return {x, y, z}; }
};
struct Shot {
  double pdg, energy;
  Point start, direction;
};
struct Particle {
  double pdg, energy;
  Point start, direction, end;
  double end_energy, parent, from_decay;
};
struct Hit {
  double particle, slab, energy, time;
  Point at, direction;
};

struct Slab {
  G4Material* material;
  double front, thickness;
  bool sensitive;
};

std::vector<Slab> slabs;
std::vector<Shot> shots;
std::vector<Particle> particles;
std::vector<Hit> hits;
double least_loss;
bool abandoned;

// Either each deposit of energy, or each charged particle as it enters a slab.
class Listener : public G4VSensitiveDetector {
 public:
  explicit Listener(bool deposits) : G4VSensitiveDetector("listener"), deposits(deposits) {}

  G4bool ProcessHits(G4Step* step, G4TouchableHistory*) override {
    const G4StepPoint* from = step->GetPreStepPoint();
    const bool charged = from->GetCharge() != 0;
    if (deposits ? step->GetTotalEnergyDeposit() == 0 : !charged || from->GetStepStatus() != fGeomBoundary) return true;
    G4ThreeVector at = from->GetPosition();
    // A neutral particle deposits where its step ends, a charged one all along it.
    const G4ThreeVector end = step->GetPostStepPoint()->GetPosition();
    if (deposits) at = charged ? (at + end) / 2 : end;
    const double energy = deposits ? step->GetTotalEnergyDeposit() : from->GetKineticEnergy();
    hits.push_back({step->GetTrack()->GetTrackID() - 1.0, double(from->GetTouchable()->GetCopyNumber()), energy / GeV,
                    from->GetGlobalTime() / ns, at, from->GetMomentumDirection()});
    return true;
  }

 private:
  bool deposits;
};

class Geometry : public G4VUserDetectorConstruction {
 public:
  Geometry(double half_width, double stop_below, bool deposits)
      : half_width(half_width), listener(new Listener(deposits)) {
    limits.SetUserMinEkine(stop_below * GeV);
  }

  G4VPhysicalVolume* Construct() override {
    double reach = 0;
    for (const Slab& slab : slabs) reach = std::max(reach, std::abs(slab.front) + slab.thickness + 100);
    G4LogicalVolume* world = box("world", reach, G4NistManager::Instance()->FindOrBuildMaterial("G4_Galactic"));
    int number = 0;
    for (const Slab& slab : slabs) {
      const G4String name = "slab" + std::to_string(number);
      G4LogicalVolume* volume = box(name, slab.thickness / 2, slab.material);
      new G4PVPlacement(nullptr, {0, 0, slab.front + slab.thickness / 2}, volume, name, world, false, number++);
      if (slab.sensitive) sensitive.push_back(volume);
    }
    return new G4PVPlacement(nullptr, {}, world, "world", nullptr, false, 0);
  }

  void ConstructSDandField() override {
    G4SDManager::GetSDMpointer()->AddNewDetector(listener);
    for (G4LogicalVolume* volume : sensitive) SetSensitiveDetector(volume, listener);
  }

 private:
  G4LogicalVolume* box(const G4String& name, double half_depth, G4Material* material) {
    auto* volume = new G4LogicalVolume(new G4Box(name, half_width, half_width, half_depth), material, name);
    volume->SetUserLimits(&limits);
    return volume;
  }

  double half_width;
  Listener* listener;
  G4UserLimits limits;
  std::vector<G4LogicalVolume*> sensitive;
};

class Gun : public G4VUserPrimaryGeneratorAction {
  void GeneratePrimaries(G4Event* event) override {
    for (const Shot& shot : shots) {
      auto* particle = new G4PrimaryParticle(int(shot.pdg));
      particle->SetKineticEnergy(shot.energy * GeV);
      particle->SetMomentumDirection(shot.direction.vector().unit());
      auto* vertex = new G4PrimaryVertex(shot.start.vector(), 0);
      vertex->SetPrimary(particle);
      event->AddPrimaryVertex(vertex);
    }
  }
};

class Follower : public G4UserTrackingAction {
  void PostUserTrackingAction(const G4Track* track) override {
    const std::size_t number = track->GetTrackID();
    const G4VProcess* creator = track->GetCreatorProcess();
    const double energy = track->GetVertexKineticEnergy() / GeV, left = track->GetKineticEnergy() / GeV;
    if (particles.size() < number) particles.resize(number);
    particles[number - 1] = {double(track->GetDefinition()->GetPDGEncoding()),
                             energy,
                             track->GetVertexPosition(),
                             track->GetVertexMomentumDirection(),
                             track->GetPosition(),
                             left,
                             track->GetParentID() - 1.0,
                             double(creator && creator->GetProcessType() == fDecay)};
    if (!creator && energy - left < least_loss) {
      abandoned = true;
      const_cast<G4Track*>(track)->SetTrackStatus(fKillTrackAndSecondaries);
    }
  }
};

}  // namespace

extern "C" {

// False if there is no such material. A density of 0 stands for that of Geant4's table.
bool add_slab(const char* name, double density, double front, double thickness, bool sensitive) {
  G4NistManager* table = G4NistManager::Instance();
  G4Material* material = table->FindOrBuildMaterial(name);
  if (!material) return false;
  if (density > 0) {
    const G4String own = G4String(name) + "_" + std::to_string(density);
    material = G4Material::GetMaterial(own, false);
    if (!material) material = table->BuildMaterialWithNewDensity(own, name, density * g / cm3);
  }
  slabs.push_back({material, front, thickness, sensitive});
  return true;
}

void start(double half_width, double stop_below, bool deposits) {
  auto* manager = new G4RunManager;
  manager->SetUserInitialization(new Geometry(half_width, stop_below, deposits));
  auto* physics = new FTFP_BERT;
  auto* limiter = new G4StepLimiterPhysics;
  limiter->SetApplyToAll(true);
  physics->RegisterPhysics(limiter);
  manager->SetUserInitialization(physics);
  manager->SetUserAction(new Gun);
  manager->SetUserAction(new Follower);
  manager->Initialize();
}

// 0 if there is no such particle.
int code_of(const char* name) {
  const G4ParticleDefinition* particle = G4ParticleTable::GetParticleTable()->FindParticle(name);
  return particle ? particle->GetPDGEncoding() : 0;
}

// False if a fired particle lost less than `loss`, whose secondaries were then not followed.
bool fire(const Shot* first, long count, long seed, double loss) {
  shots.assign(first, first + count);
  particles.clear();
  hits.clear();
  least_loss = loss;
  abandoned = false;
  G4Random::setTheSeed(seed);
  G4RunManager::GetRunManager()->BeamOn(1);
  return !abandoned;
}

const void* event_particles(long* count) {
  *count = particles.size();
  return particles.data();
}

const void* event_hits(long* count) {
  *count = hits.size();
  return hits.data();
}

void stop() { delete G4RunManager::GetRunManager(); }
}
